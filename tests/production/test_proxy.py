"""Behind a real nginx, under a path prefix."""

import subprocess
from contextlib import contextmanager, suppress

import httpx
import pytest
from playwright.sync_api import expect
from pydantic import SecretStr

from tests.support.servers import connect, free_port, serve, wait_for
from tests.support.tools import program

CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; scgi_temp_path .; uwsgi_temp_path .;
    server {{
        listen 127.0.0.1:{port};
        location / {{ return 404; }}
        location /medley {{
            rewrite ^/medley/?(.*) /$1 break;
            proxy_pass {url};
            proxy_set_header X-Forwarded-For $remote_addr;
        }}
    }}
}}
"""


@contextmanager
def behind_nginx(server, folder):
    port = free_port()
    (folder / "nginx.conf").write_text(CONFIGURATION.format(port=port, url=server.url))
    command = [program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as nginx, connect(f"http://127.0.0.1:{port}/medley") as client:

        def answers():
            assert nginx.poll() is None
            with suppress(httpx.TransportError):
                return client.get("/health")

        try:
            wait_for(answers)
            yield client
        finally:
            nginx.terminate()


@pytest.mark.slow
def test_with_no_key_what_a_local_proxy_passes_on_is_refused(sqlite_settings, tmp_path):
    with serve(sqlite_settings, trainer=False) as server, behind_nginx(server, tmp_path) as client:
        assert server.client.get("/config").status_code == 200
        reply = client.get("/config")
        assert (reply.status_code, "MEDLEY_ADMIN_KEY" in reply.json()["detail"]) == (403, True)


@pytest.mark.slow
def test_the_pages_work_under_a_prefix(sqlite_settings, tmp_path, page):
    settings = sqlite_settings.model_copy(update={"admin_key": SecretStr("key")})
    with serve(settings, trainer=False) as server, behind_nginx(server, tmp_path) as client:
        prefix = str(client.base_url).removesuffix("/")
        page.add_init_script("sessionStorage.setItem('medley-key', 'key')")
        with page.expect_response(f"{prefix}/models") as reply:
            page.goto(f"{prefix}#/versions")
        assert reply.value.ok
        expect(page.locator("h1")).to_have_text("Versions")

        page.get_by_role("link", name="API").click()
        operation = page.locator(".opblock", has=page.locator("[data-path='/health']"))
        operation.locator(".opblock-summary-control").click()
        operation.get_by_role("button", name="Try it out").click()
        with page.expect_response("**/health") as reply:
            operation.get_by_role("button", name="Execute").click()
        assert (reply.value.url, reply.value.status) == (f"{prefix}/health", 200)
