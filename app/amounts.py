"""Amounts of money as they are written."""

# It means the same to Python and to RE2.
CURRENCY = (
    r"(?:US|CA|AU|NZ|HK|[RCA])?\$|[€£¥₹₽₩₺₴₪฿₫₱]|zł|Kč|kr\.?|Rs\.?|Ft|lei|USD|EUR|GBP|JPY|CNY|INR|CAD|AUD|NZD|CHF|SEK"
    r"|NOK|DKK|PLN|CZK|HUF|RON|BGN|BRL|MXN|ARS|CLP|COP|ZAR|TRY|RUB|UAH|ILS|AED|SAR|EGP|NGN|KES|SGD|HKD|TWD|KRW|THB"
    r"|IDR|MYR|PHP|VND|PKR"
)
