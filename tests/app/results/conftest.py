import pytest

from tests.support.shop import open_shop


@pytest.fixture
def shop(settings):
    """A shop with no model, whose fallback lists count like any other."""
    with open_shop(settings) as opened:
        opened.post("/items", items=[{"item": item} for item in "abc"])
        opened.call("PATCH", "/config", {"scenarios": {"home": {"n": 2}, "cart": {}}})
        yield opened
