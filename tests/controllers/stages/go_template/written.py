"""Templates for the corners of the language that generated ones seldom reach."""

_ACTIONS = r"""
0x1p-2 ; 0o17 ; 017 ; 0b11 ; 1_000 ; +3 ; .5 ; 1. ; 1e3 ; 1e21 ; 100000.0 ; -0.0 ; 08 ; 1x ; -x ; - ; + ; 1i ; 1+2i
9223372036854775807 ; 99999999999999999999 ; '\n' ; '\'' ; 'é' ; '\xff' ; 'ab' ; '' ; "\x41\101\u00e9\U0001F600"
"\q" ; "\'" ; "}}" ; `{{` ; "a ; nil ; . . ; ..s ; .s. ; "a".b ; (.m).a ; (.m).deep.k ; (.null).x ; .null.x ; .s.x
1 | ; | 1 ; 1 | 2 ; () ; (1 ; 1) ; 1 2 ; .s 1 ; print"a" ; $x=1 ; $y ; nothing ; end ; else ; break ; /* c */ 1
len .u ; len .n ; len 1 ; len ; not 1 2 ; index .u 1 ; index .l -1 ; index .m ; index .missing "a" ; call .s
eq 1 2 1 ; eq 1 ; eq .n 3 ; eq .n "3" ; eq .missing nil ; eq .l .l ; lt 1 1.5 ; and 0 (len 1) ; or 1 (len 1) ; and
printf "%d" ; printf "%d" 1 "a" nil ; printf "%[2]d %[1]d %d" 1 2 ; printf "%*d|%-*d|%.*f" 4 1 3 2 1 2.55
printf "100%% %" ; printf "%z" 1 ; printf "%#v" . ; printf "%q" "\x00\x7f\xff\u00ad" ; printf "% #x" "abc"
"""
WRITTEN = [f"{{{{ {action} }}}}" for line in _ACTIONS.strip().splitlines() for action in line.split(" ; ")] + [
    "",
    "a }} b { {",
    "a {{",
    "a:\r\n{{- if\t1\r\n-}}\r\n {{`b\r\nc`}}\r\n{{end}}",
    "a \n{{- 1 -}}\n b {{-1}} {{- /* c\n*/ -}} d {{1  -}} e",
    "{{ print\n 1\n 2 }}",
    "{{$x:=1}}{{if 1}}{{$x := 2}}{{$x}}{{end}}{{$x}}{{if 1}}{{$x = 3}}{{end}}{{$x}}",
    "{{if $x := 0}}{{else if $y := 1}}{{$x}}{{$y}}{{end}}",
    "{{if 1}}{{$x := 1}}{{end}}{{$x}}",
    "{{print ($x := 4) $x}}",
    "{{if 0}}{{len}}{{1 2}}{{end}}ok",
    "{{if 1}}{{else}}{{else}}{{end}}",
    "{{if 1}}",
    "{{with .e}}{{else with .m}}{{.a}}{{$.s}}{{end}}",
    "{{with .e}}{{else if 1}}{{end}}",
    "{{range $x := .none}}{{else}}{{$x}}{{end}}",
    "{{$k := 0}}{{$v := 0}}{{range $k, $v = .m}}{{end}}{{$k}}{{$v}}",
    "{{range $a, $b, $c := .l}}{{end}}",
    "{{range $i := 3}}{{$i}}{{end}}{{range -1}}{{else}}none{{end}}",
    "{{range .n}}{{end}}",
    "{{range .l}}{{range $.none}}{{else}}{{continue}}{{end}}x{{end}}",
    "{{range .l}}{{range $.none}}{{else}}{{break}}{{end}}x{{end}}",
    '{{block "b" .s}}[{{.}}{{$}}]{{end}}{{template "b"}}',
    '{{template "later" 1}}{{define "later"}}{{.}}{{end}}',
    '{{template "none"}}',
    '{{define "a"}} {{end}}{{define "a"}}x{{end}}{{define "a"}}{{end}}{{template "a"}}',
    '{{define "a"}}x{{end}}{{define "a"}}y{{end}}',
    '{{if 1}}{{define "a"}}{{end}}{{end}}',
    '{{$x := 1}}{{define "a"}}{{$x}}{{end}}',
]
