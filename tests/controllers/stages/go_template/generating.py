"""Seeded templates, and the object that they read."""

import random

DATA = {
    "s": "text",
    "u": "héllo <wörld> & 世界",
    "e": "",
    "n": 3,
    "zero": 0,
    "f": 1.5,
    "yes": True,
    "no": False,
    "null": None,
    "l": ["a", "b", "c"],
    "mixed": [1, "x", None, True, {"k": "v"}, []],
    "none": [],
    "m": {"b": "2", "a": "1", "deep": {"k": "v", "null": None}},
    "empty": {},
}
FIELDS = [*(f"$.{name}" for name in DATA), ".", ".s", ".k", ".missing", "$.missing.x", "$.m.deep.k", "$.null.x", "$v"]
CONSTANTS = ["0", "1", "2", "-3", "255", "1.5", "-0.25", "1e6", "1e-7", "2.0", "'a'", "0x1F", "true", "false", "nil"]
CONSTANTS += ['""', '"a"', '"text"', '"é\\n\\"q\\""', "`r\\n`", '"3"']
ARITIES = {"and": 2, "or": 3, "not": 1, "eq": 2, "ne": 2, "lt": 2, "le": 2, "gt": 2, "ge": 2, "len": 1, "print": 3}
ARITIES |= {"println": 2, "html": 1, "js": 1, "urlquery": 2}
KEYS = ["0", "1", "7", '"a"', '"deep"', '"k"']
PIECES = ["{{", "}}", "{{- ", " -}}", " ", "\n", "(", ")", "|", ".", "$", ":=", "=", ",", '"', "/*", "*/", "-", "1"]
PIECES += ["end", "else", "{{end}}", "{{else}}", "{{break}}", "if ", ".s"]


def generated(seed, count):
    rng = random.Random(seed)
    return [rng.choice([_structure, _structure, _printf, _damaged])(rng) for _ in range(count)]


def _operand(rng, depth):
    return f"({_pipeline(rng, depth - 1)})" if depth and rng.random() < 0.3 else rng.choice(FIELDS + CONSTANTS)


def _pipeline(rng, depth=2):
    if rng.random() < 0.4:
        return rng.choice(FIELDS)
    if rng.random() < 0.1:
        return " ".join(["index", rng.choice(FIELDS), *rng.choices(KEYS, k=rng.randint(1, 2))])
    name = rng.choice(list(ARITIES))
    operands = [_operand(rng, depth) for _ in range(ARITIES[name])]
    return " ".join([operands.pop(), "|", name, *operands] if rng.random() < 0.3 else [name, *operands])


def _body(rng, depth, looping=False):
    def action(text):
        return rng.choice(["{{", "{{ ", "{{- "]) + text + rng.choice(["}}", " }}", " -}}"])

    parts = []
    for _ in range(rng.randint(1, 2)):
        simple = ["", "", "$v := ", "$v = ", 'template "t" ']
        word = rng.choice(simple + ["if", "with", "range", "range $i, $v :=", "with $v :="] * bool(depth))
        if word in simple:
            parts.append(action(word + _pipeline(rng)))
        else:
            loops = word.startswith("range")
            value = rng.choice(["$.l", "$.m", "$.mixed", "$.none", "$.null", "2", "."]) if loops else _pipeline(rng)
            parts += [action(f"{word} {value}"), _body(rng, depth - 1, looping or loops)]
            if rng.random() < 0.4:
                chained = f" {word} {_pipeline(rng)}" if word in ("if", "with") and rng.random() < 0.5 else ""
                parts += [action("else" + chained), _body(rng, depth - 1, looping)]
            parts.append(action("end"))
        parts.append(rng.choice(["", " x ", "\n", "{{/* c */}}", *["{{break}}", "{{continue}}"] * looping]))
    return "".join(parts)


def _structure(rng):
    return '{{define "t"}}<{{.}}>{{end}}{{$v := "v"}}' + _body(rng, 2) + "{{$v}}"


def _printf(rng):
    value = rng.choice([each for each in FIELDS + CONSTANTS if each not in (".", "$v")])
    is_float = value[0] in "-0123456789" and bool(set(value) & set(".e"))
    flags = "".join(rng.sample("-+# 0", rng.choice([0, 0, 1, 2])))
    size = rng.choice(["", "", "3", "9"]) + rng.choice(["", "", ".0", ".2"])
    return f'{{{{printf "%{flags}{size}{rng.choice("vvsdqtTcUoOeEfgG" + "bxX" * (not is_float))}|" {value}}}}}'


def _damaged(rng):
    source = _body(rng, 1).replace("$v", "$").replace('template "t" ', "")
    source = source.replace("empty", "none")  # Cut loose, it would be a function of sprig's.
    at = rng.randrange(len(source))
    return source[:at] + rng.choice([*PIECES, ""]) + source[at + rng.randint(0, 2) :]
