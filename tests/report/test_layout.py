"""Nothing is cut off, and text stays text: on a desktop, on a phone and in the PDF."""

import csv
import shutil
import subprocess
import sys

import pypdfium2
import pytest

from drives import Defect, line
from weldcrawler.core.seam_map import Junction
from weldcrawler.report import write_report
from weldcrawler.report.pdf import render_pdf
from weldcrawler.report.signing import sign_report

HOSTILE = '=1+1</title><script>document.title="run"</script><img src=x>'
JOB_FIELDS = (
    "item client inspector qualification material welding_process procedure acceptance_rules "
    "equipment light_level"
)
MM = 72 / 25.4  # points
# The text that lies outside the window's sides, or outside its own cell or card
OVERFLOWING = """() => [...document.querySelectorAll("main *:not(svg, svg *)")].flatMap(element => {
  const box = element.closest("td, th, dd, article, main").getBoundingClientRect();
  const range = document.createRange();
  range.selectNodeContents(element);
  const own = range.getBoundingClientRect();
  const fits = own.left >= Math.max(box.left, 0) - 1
    && own.right <= Math.min(box.right, innerWidth) + 1;
  return fits || !own.width ? [] : [element.outerHTML.slice(0, 80)];
})"""


def long(word):
    return word.ljust(200, "W")


COMMENT = "".join(f"{n:04}" for n in range(500))
REVIEWER = long("Reviewer")


@pytest.fixture
def awkward(drive, reviewing):
    """A signed run, compared with an earlier one, in which every text is as long as it may be."""
    welds = [line(1 + 0.2j, 1 + 0.7j), line(0.8 + 0.7j, 1.2 + 0.7j)]
    job = {name: long(name) for name in JOB_FIELDS.split()}
    job["welds"] = [
        {"u": 1, "v": 0.3, "name": long(HOSTILE)},
        {"u": 1.1, "v": 0.7, "name": long("H")},
    ]
    runs = []
    for name, places in (("before", (0.4, 0.45)), (long("now"), (0.4, 0.5))):
        run = drive([Defect(1 + 1j * v) for v in places], name, welds, job)
        run.chart(welds, junctions=[Junction(1 + 0.7j, "tee")])
        runs.append(run.go(1 + 0.1j, 1 + 0.35j).end())
        session = reviewing(runs[-1])
        session.do("confirm", REVIEWER, finding=1, comment=HOSTILE)
        session.do("relabel", REVIEWER, finding=2, label=long("label"), comment=COMMENT)
    sign_report(runs[1], long("First"))
    for n, weld in enumerate(job["welds"]):
        session.do("reject", REVIEWER, weld=weld["name"], comment=COMMENT * n)
        session.do("comment", REVIEWER, finding=2, comment=COMMENT)
    sign_report(runs[1], long("Signer"), long("Level"))
    write_report(runs[1], runs[0], pdf=True)
    return runs[1]


def squeezed(page):
    """The text within a page's margins, with no white space."""
    _, height = page.get_size()
    return "".join(page.get_textpage().get_text_bounded(0, 17 * MM, None, height - 14 * MM).split())


def test_the_pdf_keeps_all_text_within_a4(awkward):
    pages = list(pypdfium2.PdfDocument(awkward / "report.pdf"))
    for page in pages:
        assert page.get_size() == pytest.approx((210 * MM, 297 * MM), abs=1)
        text = page.get_textpage()
        boxes = [text.get_rect(n) for n in range(text.count_rects())]
        assert 14.5 * MM < min(box[0] for box in boxes) < max(box[2] for box in boxes) < 195.5 * MM
        assert "SIMULATED RUN: no real weld" in text.get_text_range()
    texts = [squeezed(page).replace("SIMULATEDRUN", "") for page in pages]
    for words in ("Failed", "2of2weldsrejected", "Notinspected:", "surfaceflawsonly", long("item")):
        assert words in texts[0]
    for name in (*JOB_FIELDS.split(), "Signer", "Level", "First", HOSTILE):
        assert long(name).replace(" ", "") in "".join(texts)
    assert COMMENT in "".join(texts)
    assert sum(text.startswith("Repairlist") for text in texts) == 1
    # A page that is too wide would be shrunk to fit, and its pictures would be out of scale.
    images = (
        each for page in pages for each in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
    )
    strip = max(images, key=lambda each: each.get_px_size()[0])
    left, _, right, _ = strip.get_bounds()
    assert (right - left) / MM == pytest.approx(strip.get_px_size()[0] * 0.5 / 3, rel=0.01)


def test_forty_repairs_fit_on_a_page_of_their_own(drive, reviewing):
    run = drive()
    run.chart(run.welds, junctions=[Junction(1 + 1j, "tee")])
    session = reviewing(folder := run.end())
    for n in range(40):
        box = {"along": 0.012, "across": 0.002, "distance": 0.3 + n / 100}
        session.do("add", "Badge 17", weld="V1", label="undercut", box=box)
    write_report(folder, pdf=True)
    texts = [squeezed(page) for page in pypdfium2.PdfDocument(folder / "report.pdf")]
    (listed,) = (text for text in texts if "Repairlist" in text)
    assert (listed.count("Badge17"), "Notinspected" in listed) == (40, False)


def test_the_pdf_reads_no_file_that_the_page_names(tmp_path):
    (tmp_path / "style.css").write_text("p::after { content: 'fetched' }")
    html = f'<link rel="stylesheet" href="{(tmp_path / "style.css").as_uri()}"><p>a\0b'
    (page,) = pypdfium2.PdfDocument(render_pdf(html))
    assert page.get_textpage().get_text_range() == "a\N{REPLACEMENT CHARACTER}b"


def test_the_pdf_has_its_text_on_a_computer_with_no_fonts(drive, tmp_path, monkeypatch):
    folder = drive(job={"client": "Иван Δ Süd"}).end()
    (tmp_path / "fonts.conf").write_text("<fontconfig/>")
    monkeypatch.setenv("FONTCONFIG_FILE", str(tmp_path / "fonts.conf"))
    subprocess.run([sys.executable, "-m", "weldcrawler", "report", folder, "--pdf"], check=True)
    pages = pypdfium2.PdfDocument(folder / "report.pdf")
    text = "".join(page.get_textpage().get_text_range() for page in pages)
    assert all(words in text for words in ("Иван Δ Süd", "Not decided", "Page 1 of"))


def test_what_a_pdf_lacks_is_named_and_no_file_changes(drive, crawler, monkeypatch):
    folder = drive(job={"client": "张伟"}).end()
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", list)
    status, (said,), _ = crawler("report", folder, "--pdf")
    assert (status, "no font on this computer has 伟 张" in said["error"]) == (2, True)
    monkeypatch.setitem(sys.modules, "plutoprint", None)
    assert "pip install plutoprint" in crawler("report", folder, "--pdf")[1][0]["error"]
    assert not list(folder.glob("report.*"))


def test_a_pdf_never_outlives_its_report(drive, crawler):
    folder = drive().end()
    assert crawler("report", folder, "--pdf")[1][0]["pdf"] == str(folder / "report.pdf")
    assert (folder / "report.pdf").read_bytes().startswith(b"%PDF")
    assert crawler("report", folder)[1][0]["pdf"] is None
    assert not (folder / "report.pdf").exists()


@pytest.mark.system
@pytest.mark.unhurried
def test_in_a_browser_nothing_is_cut_off_and_the_first_screen_has_the_result(awkward, tmp_path):
    from playwright.sync_api import sync_playwright

    with (awkward / "findings.csv").open(encoding="utf-8-sig") as lines:
        assert next(csv.DictReader(lines))["weld"] == f"'{long(HOSTILE)}"
    alone = shutil.move(awkward / "report.html", tmp_path / "alone.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(alone.as_uri())
        assert [url for url in fetched if not url.startswith("data:")] == [alone.as_uri()]
        assert (page.locator("script").count(), page.text_content("h1")) == (0, long("item"))
        assert HOSTILE in page.text_content(".review")
        page.add_style_tag(content=".lazy { content-visibility: visible }")
        a4 = 680, 1000  # less its margins
        for media, (width, height) in (
            ("screen", (1280, 720)),
            ("screen", (390, 844)),
            ("print", a4),
        ):
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": height})
            page.locator("#record").scroll_into_view_if_needed()
            assert (page.locator(".source").bounding_box()["y"] == 0) == (media == "screen")
            page.evaluate("scrollTo(0, 0)")
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.evaluate(OVERFLOWING) == []
            result = page.locator("#result").bounding_box()
            assert result["y"] + result["height"] < height
        assert page.locator(".watermark").inner_text() == "SIMULATED RUN"
        position = page.evaluate("getComputedStyle(document.querySelector('.watermark')).position")
        assert position == "fixed"
        millimetres = page.locator(".strip").last.bounding_box()["width"] * 25.4 / 96
        assert millimetres == pytest.approx(500 / 3, 0.01)
