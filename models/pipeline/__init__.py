"""How every list is made, for requests, commands, reports and weight learning alike.

`query.py` says what is asked, `stages.py` runs it, and `scorers.py` holds what the score stage can call.
"""
