import asyncio
import contextlib
import io
import logging

import aiohttp
import psutil
import pytest

from weldcrawler.console import access
from weldcrawler.console.server import ConsoleServer
from weldcrawler.console.sockets import MAX_PAGES
from weldcrawler.console.web_server import MAX_BODY, MAX_CONNECTIONS
from weldcrawler.console.workbench import WorkbenchServer
from weldcrawler.core.errors import InputError
from weldcrawler.settings.parameters import load_parameters

REQUESTS = [
    ("POST", "/api/stop"),
    ("PUT", "/api/job"),
    ("POST", "/api/runs/a/reviews"),
    ("POST", "/api/runs/a/report"),
    *(("GET", f"/api/{name}") for name in ("setup", "map", "job", "runs", "state", "video")),
    ("POST", "/api/runs/a/signatures"),
    *(("GET", f"/api/runs/a{rest}") for rest in ("", "/overview", "/findings/1", "/attachments/1")),
    ("GET", "/api/runs/a/tiles/0/0"),
]


def test_the_token_is_made_once_and_only_its_owner_reads_it(tmp_path):
    token = access.load_token(file := tmp_path / "new" / "token")
    assert file.stat().st_mode & 0o777 == 0o600
    assert access.load_token(file) == token != access.load_token(tmp_path / "other")
    file.write_text("\ufeffchosen-by-the-operator\r\n")
    file.chmod(0o644)
    assert access.load_token(file) == "chosen-by-the-operator"
    assert file.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("content", ["", "\n", "short", "two words of enough length", "x" * 2000])
def test_a_weak_token_is_refused_without_being_shown(tmp_path, content):
    (file := tmp_path / "secret").write_text(content)
    with pytest.raises(InputError) as refusal:
        access.load_token(file)
    assert not content.strip() or content not in refusal.value.cause
    assert file.read_text() == content


def test_it_listens_on_loopback_and_says_when_it_cannot(server):
    listening = [c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"]
    assert [ip for ip, port in listening if port == server.port] == ["127.0.0.1"]
    for changes, cause in (
        ({"console.port": server.port}, "in use"),
        ({"console.host": ""}, "empty"),
    ):
        with pytest.raises(InputError, match=cause):
            ConsoleServer(load_parameters(changes=changes), server).start()


async def test_without_the_token_only_the_empty_page_is_served(server):
    for wrong in ("", "Bearer ", f"Bearer {server.token[:-1]}", server.token, "Bearer é"):
        for method, path in REQUESTS:
            address, headers = f"{path}?token={server.token}", {"Authorization": wrong}
            assert (await server.http.request(method, address, headers=headers)).status == 401
    assert server.asked == []
    page = await server.http.get("/", headers={"Authorization": ""})
    assert "STOP" in await page.text()
    assert page.headers["Referrer-Policy"] == "no-referrer"
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]


async def test_another_origin_is_refused_even_with_the_token(server):
    for origin in ("null", "http://site.invalid", f"{server.address}0"):
        for method, path in REQUESTS:
            answer = await server.http.request(method, path, headers={"Origin": origin})
            assert answer.status == 403
    assert server.asked == []
    assert (await server.http.get("/api/setup", headers={"Origin": server.address})).ok


async def test_requests_are_limited_but_the_stop_never_is(server):
    async def until_refused(**options):
        for count in range(5000):
            if (await server.http.get("/api/setup", **options)).status == 429:
                return count
        pytest.fail("never refused")

    await until_refused(headers={"Authorization": ""})
    assert await until_refused() >= 2 * access.MAX_REQUEST_RATE
    for _ in range(10):
        assert (await server.http.post("/api/stop")).ok
    assert (await server.http.post("/api/stop", headers={"Authorization": ""})).status in (401, 429)
    assert server.asked == [("estop", None)] * 10


async def test_a_body_past_the_limit_is_refused(server):
    assert (await server.http.put("/api/job", data=io.BytesIO(b" " * (MAX_BODY + 1)))).status == 413


async def test_a_page_too_many_is_told_so(server):
    pages = [await server.http.ws_connect("/api/state") for _ in range(MAX_PAGES + 1)]
    assert (await pages.pop().receive()).extra == f"{MAX_PAGES} pages are open already"
    await pages.pop().close()
    pages.append(await server.http.ws_connect("/api/state"))
    assert all([(await page.receive()).type is aiohttp.WSMsgType.TEXT for page in pages])


async def test_idle_connections_make_room_and_an_open_page_stays(server):
    page = await server.http.ws_connect("/api/state")
    idle = [
        await asyncio.open_connection("127.0.0.1", server.port) for _ in range(2 * MAX_CONNECTIONS)
    ]
    for _ in range(2):
        assert (await server.http.post("/api/stop", headers={"Connection": "close"})).ok
    await server.until(lambda: sum(not reader.at_eof() for reader, _ in idle) <= MAX_CONNECTIONS)
    await page.send_json({"seen": 0, "order": "stop"})
    await server.until(lambda: len(server.asked) == 3)
    for _, writer in idle:
        writer.close()


async def test_the_token_reaches_no_log(server, caplog):
    caplog.set_level(logging.DEBUG)
    await server.http.get(f"/?token={server.token}")
    own = {"headers": {"Authorization": ""}}
    async with server.http.ws_connect("/api/state", protocols=["crawler", server.token], **own):
        pass
    with contextlib.suppress(aiohttp.WSServerHandshakeError):
        await server.http.ws_connect("/api/state", protocols=[server.token])
    reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
    writer.write(f"GET / HTTP/1.1\r\nAuthorization : Bearer {server.token}\r\n\r\n".encode())
    assert b" 400 " in await reader.readline()
    writer.close()
    assert server.token not in caplog.text


def test_a_second_workbench_takes_the_next_port(server, run):
    second = WorkbenchServer(run, server.parameters.console)
    assert second.start([server.port, 0]) not in (server.port, 0)
    second.close()
