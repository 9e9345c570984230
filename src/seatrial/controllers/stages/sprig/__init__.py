"""The functions of sprig 3.3, but for certificates, passwords and encryption. None reaches outside the simulation.

Mirrors sprig's functions.go.
"""

from seatrial.controllers.stages.go_template.values import Functions
from seatrial.controllers.stages.sprig import (
    collections,
    dates,
    encodings,
    locations,
    numbers,
    patterns,
    randoms,
    strings,
    versions,
)

SPRIG: Functions = {
    name: function
    for module in (collections, dates, encodings, locations, numbers, patterns, randoms, strings, versions)
    for name, function in module.FUNCTIONS.items()
}

# In Go these return an error where the plain function panics, which is the same to a template.
_MUST = """append push prepend first rest last initial reverse uniq without has slice chunk compact deepCopy merge
    mergeOverwrite toRawJson regexFind regexFindAll regexReplaceAll regexReplaceAllLiteral regexSplit"""
_OTHER_NAMES = {
    "biggest": "max",
    "date_in_zone": "dateInZone",
    "date_modify": "dateModify",
    "must_date_modify": "mustDateModify",
    "push": "append",
    "trimall": "trimAll",
    "tuple": "list",
    **{f"os{name[0].upper()}{name[1:]}": name for name in ("base", "clean", "dir", "ext", "isAbs")},
    **{f"must{name[0].upper()}{name[1:]}": name for name in _MUST.split()},
}
for _other, _name in _OTHER_NAMES.items():
    SPRIG[_other] = SPRIG[_name]
