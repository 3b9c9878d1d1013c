"""DICOM as scanners and archives write it gives the pixels that it was made from."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pydicom
import pytest
from pydicom import encaps, uid

from inspection.scenes import middles, write_dicom
from samples import film
from weldcrawler.core.errors import InputError

DEEP = film().astype(np.uint16) * 16
PYDICOM_SAMPLES = Path(pydicom.__file__).parent / "data/test_files"


@pytest.mark.parametrize("start", [128, 132, "data set"])
def test_a_file_with_no_preamble(crawler, xray, tmp_path, start):
    write_dicom(tmp_path / "whole.dcm", DEEP, SOPClassUID="1.2.840.10008.5.1.4.1.1.1")
    content = (tmp_path / "whole.dcm").read_bytes()
    content = content[content.index(b"\x08\0\x16\0") if start == "data set" else start :]
    (tmp_path / "IM0001").write_bytes(content)
    status, (cut, whole), _ = crawler("inspect", "xray", ".")
    assert (status, cut["file"], cut["indications"]) == (0, "IM0001", whole["indications"])
    assert np.array_equal(xray.decode(content, "image").pixels, DEEP)


def write_jpeg_dicom(path, syntax, options, kept=1.0):
    """Compressed by libjpeg-turbo, which has no part in reading it."""
    if not shutil.which("cjpeg"):
        pytest.skip("needs libjpeg-turbo's cjpeg")
    source = b"P5 %d %d 4095\n" % DEEP.shape[::-1] + DEEP.astype(">u2").tobytes()
    stream = subprocess.check_output(["cjpeg", "-precision", "12", *options], input=source)
    write_dicom(path, DEEP, BitsStored=12)
    data = pydicom.dcmread(path)
    data.file_meta.TransferSyntaxUID = syntax
    data.PixelData = encaps.encapsulate([stream[: int(kept * len(stream))]], fragments_per_frame=3)
    data["PixelData"].VR = "OB"
    data["PixelData"].is_undefined_length = True
    pydicom.dcmwrite(path, data, implicit_vr=False, little_endian=True, force_encoding=True)


@pytest.mark.parametrize(
    ("syntax", "options", "error"),
    [
        (uid.JPEGExtended12Bit, ["-quality", "100"], 2),
        (uid.JPEGLosslessSV1, ["-lossless", "1"], 0),
        (uid.JPEGLossless, ["-lossless", "6"], 0),
    ],
)
def test_twelve_bit_jpeg(xray, tmp_path, syntax, options, error):
    write_jpeg_dicom(file := tmp_path / "a.dcm", syntax, options)
    assert np.abs(xray.read(file).pixels.astype(int) - DEEP).max() <= error
    found, expected = (middles(xray(each).record()["indications"]) for each in (file, DEEP))
    assert found == pytest.approx(expected, abs=0.3)


def test_half_a_jpeg_is_refused(xray, tmp_path):
    write_jpeg_dicom(tmp_path / "a.dcm", uid.JPEGExtended12Bit, [], kept=0.5)
    with pytest.raises(InputError, match="cut short"):
        xray.read(tmp_path / "a.dcm")


@pytest.mark.parametrize("form", ["RLE", "bigendian", "jp2klossless", "jpeg_ls_lossless"])
def test_other_lossless_forms(xray, form):
    expected = pydicom.dcmread(PYDICOM_SAMPLES / "MR_small.dcm").pixel_array
    assert np.array_equal(xray.read(PYDICOM_SAMPLES / f"MR_small_{form}.dcm").pixels, expected)
