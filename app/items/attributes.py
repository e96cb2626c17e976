"""What the text of an attribute plainly means, to an import and to a filter alike."""

import re

# It means the same to Python and to RE2.
CURRENCY = (
    r"(?:US|CA|AU|NZ|HK|[RCA])?\$|[€£¥₹₽₩₺₴₪฿₫₱]|zł|Kč|kr\.?|Rs\.?|Ft|lei|USD|EUR|GBP|JPY|CNY|INR|CAD|AUD|NZD|CHF|SEK"
    r"|NOK|DKK|PLN|CZK|HUF|RON|BGN|BRL|MXN|ARS|CLP|COP|ZAR|TRY|RUB|UAH|ILS|AED|SAR|EGP|NGN|KES|SGD|HKD|TWD|KRW|THB"
    r"|IDR|MYR|PHP|VND|PKR"
)
BOOLEANS = dict.fromkeys(("true", "yes", "t", "y", "wahr", "ja"), True)
BOOLEANS |= dict.fromkeys(("false", "no", "f", "n", "falsch", "nein"), False)
# Under these names, commas separate the values of a list.
LIST_ATTRIBUTE = re.compile(r"(?i)(^|_)(tags?|labels|keywords|collections|colou?rs|sizes|bookshelves)$")

_FLAGS = {word: flag for word, flag in BOOLEANS.items() if len(word) > 1}
_FLAGS |= {"instock": True, "outofstock": False, "1": True, "0": False}
_AMOUNT = re.compile(
    rf"(?P<sign>-?)(?:{CURRENCY})?\s?(?P<whole>0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}(?P<gap>[,.\s])\d{{3}}(?:(?P=gap)\d{{3}})*)"
    rf"(?:[.,](?P<part>\d{{1,2}})|\.(?P<long>\d+))?\s?(?:{CURRENCY})?"
)


def amount_in(text: str) -> float | None:
    """The number in `9.00 EUR`, `$1,234.50` or `4,5`. A code such as `007` holds none."""
    if found := _AMOUNT.fullmatch(text.strip()):
        whole = found["whole"].replace(found["gap"] or " ", "")
        return float(f"{found['sign']}{whole}.{found['part'] or found['long'] or 0}")
    return None


def flag_in(text: str) -> bool | None:
    return _FLAGS.get(text.lower().replace(" ", "").replace("_", ""))


def listed_in(text: str) -> list[str]:
    return [value for part in re.split(r"\|" if "|" in text else "[,;]", text) if (value := part.strip())]
