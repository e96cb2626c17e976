import socket
import subprocess
import sys

import pytest

from app.cli import server
from app.cli.main import main


@pytest.fixture
def failure(monkeypatch, sqlite_settings):
    """The line with which a command exits."""
    for name, value in sqlite_settings.environment().items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("MEDLEY_TRACEBACK", raising=False)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["medley", *arguments])
        with pytest.raises(SystemExit) as exit:
            main()
        assert "\n" not in exit.value.code
        return exit.value.code

    return run


def test_help_imports_nothing_heavy():
    code = "import sys, app.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not set(loaded.split()) & {"fastapi", "numba", "numpy", "pandas", "pydantic", "sqlalchemy"}


def test_a_wrong_setting_is_named_by_its_variable(failure, monkeypatch):
    monkeypatch.setenv("MEDLEY_MAX_BODY_SIZE", "plenty")
    assert failure("migrate").startswith("Error: MEDLEY_MAX_BODY_SIZE: ")


def test_a_data_folder_that_cannot_be_made_is_named(failure, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("MEDLEY_DATA_DIR", str(tmp_path / "file" / "data"))
    assert "MEDLEY_DATA_DIR" in failure("migrate")


def test_a_fault_is_one_line_too(failure, monkeypatch):
    monkeypatch.setattr(server, "run_server", lambda *_, **__: 1 / 0)
    assert "ZeroDivisionError" in failure("serve")


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "localhost.example"])
def test_with_no_key_nothing_but_loopback_is_bound(failure, monkeypatch, host):
    monkeypatch.setattr(server, "_bind", lambda *_: pytest.fail("It would have listened"))
    assert "MEDLEY_ADMIN_KEY" in failure("serve", "--host", host)


def test_a_port_in_use_is_named(failure):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert f"Cannot listen on 127.0.0.1:{port}" in failure("serve", "--port", port)
