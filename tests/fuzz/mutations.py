"""Small random changes to text, bytes and decoded values."""

import copy
import json
import re

from seatrial.kube import field_schema

NUMBERS = [0, 1, 2, 3, 7, 30, 100, 101, -1, 0.5, 1e-9, 2**31 - 1, 2**31, 2**33, 2**63 - 1, 2**63, -(2**63), 1e300]
QUANTITIES = ["0", "1n", "1m", "0.1", "1", "3", "1e3", "1.5Gi", "1Ti", "8Ei", "9223372036854775807", "1e99", 2, 0.25]
DURATIONS = ["0s", "1ns", "1.5s", "-5s", "15s", "45s", "1m", "5", "1000h", "2562047h"]
TIMES = [
    *("1970-01-01T00:00:00Z", "2025-12-31T23:59:00Z", "2026-01-01T00:00:00Z", "2026-01-01T00:00:30.5Z"),
    *("2026-01-01T02:01:00+02:00", "2199-12-31T23:59:59Z", "9999-12-31T23:59:59Z", "0001-01-01T00:00:00Z"),
]
ODD_TEXTS = [
    *("", " ", "a b", "a/b", "a/b/c", "*", "%s", "{}", "null", "true", "NaN", "inf", "=1+1", "</script>", "x" * 300),
    *("\x1b]0;", "a\nb", "\0", "\u00e9", "\u00b2", "\u0663", "\U0001f600", "0%", "100%", "1-3", "3-1", "9" * 5000),
]
JUNK = [None, True, False, [], {}, [None], [[]], [{}], ["x"], {"x": None}, {"x": "y"}, {"x": {}}]
PUNCTUATION = [*"\"'\\,;:.|&*!?#%$@/-+_=<>()[]{}\t\r\n eE09", "{{", "}}", "\n---\n", "<<: ", "\r\n", "\ufeff", "\u00a0"]
_TOKEN = re.compile(r"\d+|[^\W\d]+|\s+|.", re.DOTALL)
_FAMILIES = [
    (re.compile(r"\d{4}-\d\d-\d\dT.*"), TIMES),
    (re.compile(r"[\d.]+[smh]"), DURATIONS),
    (re.compile(r"[\d.]+(m|[KMG]i)?"), QUANTITIES),
]


def few(rng):
    """Mostly one, since input with several faults is refused for the first."""
    return range(rng.choice([1, 1, 1, 2, 2, 3, 5]))


def any_scalar(rng):
    return rng.choice(rng.choice([NUMBERS, QUANTITIES, DURATIONS, TIMES, ODD_TEXTS]))


def mutated_text(rng, text, words=()):
    tokens = _TOKEN.findall(text)
    for _ in few(rng):
        at = rng.randint(0, len(tokens))
        new = rng.choice([PUNCTUATION, words or PUNCTUATION, tokens or [""], [str(any_scalar(rng))]])
        match rng.randrange(8):
            case 0:
                del tokens[at : at + rng.randint(1, 4)]
            case 1:
                tokens[at:at] = tokens[at : at + rng.randint(1, 20)] * rng.randint(1, 3)
            case 2:
                tokens[at : at + 1] = [token.swapcase() for token in tokens[at : at + 1]]
            case 3 | 4:
                tokens.insert(at, rng.choice(new))
            case _:
                tokens[at : at + 1] = [rng.choice(new)]
    return "".join(tokens)


def mutated_bytes(rng, data):
    """Cut, spliced, repeated, zeroed or flipped, as by a crash or a bad copy."""
    at, other = sorted(rng.randint(0, len(data)) for _ in range(2))
    flipped = bytes(byte ^ 1 << rng.randrange(8) for byte in data[at : at + 1])
    middles = [b"", data[at:other] * 2, bytes(other - at), rng.randbytes(4), flipped + data[at + 1 : other]]
    return rng.choice([data[:at], data[at:], data[:at] + data, *(data[:at] + each + data[other:] for each in middles)])


def places(value):
    """Each (container, key or index) inside the value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def fresh(value):
    return json.loads(json.dumps(value))


def mutate(rng, value, others=()):
    """Change one place in a map or list. What `others` have under the same key makes a likely replacement."""
    if not (found := list(places(value))):
        return
    parent, key = rng.choice(found)
    old = parent[key]
    match rng.randrange(11):
        case 0:
            del parent[key]
        case 10 if isinstance(parent, dict):  # As by wrong indentation.
            holder, name = rng.choice(list(places([value, *rng.sample(list(others), min(len(others), 1))])))
            parent[str(name)] = fresh(rng.choice([holder[name], rng.choice(JUNK), any_scalar(rng)]))
        case 1:
            parent[key] = fresh(rng.choice(JUNK))
        case 2:
            parent[key] = any_scalar(rng)
        case 3 if isinstance(parent, list):
            parent.append(fresh(old))
        case 3:
            parent[rng.choice([mutated_text(rng, key), str(rng.choice(found)[1])])] = parent.pop(key)
        case 4 | 5:
            parent[key] = fresh(rng.choice([old, *(each[k] for each, k in places([value, *others]) if k == key)]))
        case _:
            parent[key] = _similar(rng, old)


def mutated(rng, value, others=()):
    value = copy.deepcopy(value)
    for _ in few(rng):
        mutate(rng, value, others)
    return value


def _similar(rng, value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return rng.choice(NUMBERS)
    if not isinstance(value, str):
        return type(value)()
    families = [family for pattern, family in _FAMILIES if pattern.fullmatch(value)]
    return str(rng.choice(rng.choice(families))) if families else mutated_text(rng, value)


def add_field(rng, value, shape, texts):
    """Give a valid value to some field that seatrial reads. `texts` maps a field's name to values seen there."""
    if shape._others and rng.random() < 0.1:
        value[rng.choice(shape._others)] = fresh(rng.choice([rng.choice(JUNK), any_scalar(rng)]))  # Said to be unread.
        return
    name = rng.choice(list(shape.fields))
    inner, held = shape.fields[name], value.get(name)
    if isinstance(inner, field_schema.ListOf) and isinstance(held, list) and held:
        inner, held = inner.item, rng.choice(held)
    if isinstance(inner, field_schema.Record) and inner.fields and isinstance(held, dict):
        add_field(rng, held, inner, texts)
    else:
        value[name] = _value_of(rng, shape.fields[name], name, texts)


def add_unchecked_fields(value, shape, names, junk):
    """Give every map of fields, at any depth, each of the names that is not checked there."""
    match shape, value:
        case field_schema.ListOf(), list():
            for item in value:
                add_unchecked_fields(item, shape.item, names, junk)
        case field_schema.Record(), dict():
            for name in value.keys() & shape.fields.keys():
                add_unchecked_fields(value[name], shape.fields[name], names, junk)
            value |= {name: junk for name in names if name not in value and name not in shape.fields}


def field_names(shape):
    """Of all the checked fields, at any depth."""
    if isinstance(shape, field_schema.Record):
        return set(shape.fields).union(*map(field_names, shape.fields.values()))
    return field_names(shape.item) if isinstance(shape, field_schema.ListOf | field_schema.MapOf) else set()


def _value_of(rng, shape, name, texts):
    match shape:
        case field_schema.Record():
            chosen = [each for each in shape.fields if each in shape._needs or rng.random() < 2 / len(shape.fields)]
            return {each: _value_of(rng, shape.fields[each], each, texts) for each in chosen}
        case field_schema.ListOf():
            return [_value_of(rng, shape.item, name, texts) for _ in range(rng.choice([0, 1, 1, 2]))]
        case field_schema.MapOf():
            is_amount = isinstance(shape.item, field_schema.Quantity)
            key = rng.choice(["cpu", "memory", "pods", "storage", "hugepages-2Mi", "a.b/c"] if is_amount else ["app"])
            return {key: _value_of(rng, shape.item, key, texts)}
        case field_schema.OneOf():
            return rng.choice(shape.choices)
        case field_schema.Time():
            return rng.choice(TIMES)
        case field_schema.Quantity():
            return rng.choice(QUANTITIES)
        case field_schema.CountOrPercent():
            return rng.choice([0, 1, 5, "0%", "50%", "100%", "999999999%"])
        case field_schema.Integer():
            return min(max(rng.choice([-1, 0, 0, 1, 1, 2, 3, 20, 2**63]), shape._least), shape._most)
        case field_schema.Flag():
            return rng.random() < 0.7
    return rng.choice(texts.get(name) or texts["name"]) if rng.random() < 0.8 else str(any_scalar(rng))
