"""The apostrophe that keeps text as text in a CSV file, through a spreadsheet and back into Medley."""

import pyarrow as pa
import pyarrow.compute as pc

TOTAL = r"(?i:(?:(?:grand )?totals?|sum|average):?)"
UNCALCULATED = "#UNCALCULATED!"  # stands for a formula without a saved value
# No value, as database dumps and spreadsheets write it.
NULL = rf"(?:\\N|NULL|null|#N/A|#REF!|#VALUE!|#NAME\?|{UNCALCULATED})"
NO_ID = rf"(?:{NULL}|NaN|nan|None|undefined|<NA>)"  # what programs write for an id that they lack
# How spreadsheets and data frames spoil whole numbers: 123 as 123.0, and 1234567890123 as 1.23457E+12.
WITH_POINT = r"\d+\.0+"
ROUNDED = r"\d(?:[.,]\d+)?[eE]\+\d+"
_KEPT_DIGITS = r"'\d{3,}"  # as Shopify keeps a spreadsheet off an id or a barcode

# Formulas, and whatever else an import would tidy or refuse: spaces at either end, and the forms above.
_AT_RISK = rf"(?s:[=+\-@\s\v].*|.*[\s\v]|{TOTAL}|{NO_ID}|{WITH_POINT}|{ROUNDED}|{_KEPT_DIGITS})"


def guard(text: pa.Array) -> pa.Array:
    at_risk = pc.match_substring_regex(text, rf"^'*{_AT_RISK}$")
    if not pc.any(at_risk).as_py():
        return text
    return pc.if_else(at_risk, pc.binary_join_element_wise("'", text, ""), text)


def unguard(text: pa.Array) -> pa.Array:
    """The inverse of `guard`. Text without a guard loses the spaces around it."""
    trimmed = pc.ascii_trim_whitespace(text)
    if pc.any(pc.starts_with(trimmed, '="')).as_py():  # the other way to keep a spreadsheet off the digits
        trimmed = pc.replace_substring_regex(trimmed, '^="([^"]*)"$', r"\1")
    if not pc.any(pc.starts_with(text, "'")).as_py():
        return trimmed
    guarded = pc.match_substring_regex(text, rf"^(?:'+{_AT_RISK}|{_KEPT_DIGITS})$")
    return pc.if_else(guarded, pc.utf8_slice_codeunits(text, 1), trimmed)
