import pytest
from pydantic import ValidationError

from app.settings import Settings


def test_another_process_gets_the_same_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("MEDLEY_API_KEY", "left over")
    origins = "https://a.example, http://localhost:3000"
    settings = Settings(
        data_dir=tmp_path, admin_key="é", api_key=None, cors_origins=origins, max_body_size="1MB"
    )
    for name, value in settings.environment().items():
        monkeypatch.setenv(name, value)
    assert Settings() == settings


@pytest.mark.parametrize("key", ["", " \n"])
def test_an_empty_key_is_unset(monkeypatch, key):
    monkeypatch.setenv("MEDLEY_ADMIN_KEY", key)
    assert not Settings(api_key=key).has_key


@pytest.mark.parametrize("origins", ["shop.example", "https://shop.example/cart", "*"])
def test_origins_that_cannot_work_or_open_everything_are_refused(origins):
    with pytest.raises(ValidationError, match="origins"):
        Settings(cors_origins=origins, admin_key=None, api_key=None)
