package appdata_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/appdata"
)

func kinds(res appdata.Result) (names []string) {
	for _, r := range res.Repairs {
		names = append(names, string(r.Kind))
	}
	return names
}

func TestRepairs(t *testing.T) {
	for kind, cases := range map[string][][2]string{
		"extra-comma": {
			{`{,"a":[,1,,2,],}`, `{"a":[1,2]}`},
			{`{"a":[1, /* last */ ] }`, `{"a":[1]}`},
		},
		"missing-comma": {
			{`{"a":1 "b":true "c":null "d":{} "e":[]}`, `{"a":1,"b":true,"c":null,"d":{},"e":[]}`},
			{`{"a":"x""b":2}`, `{"a":"x","b":2}`},
			{`{"a":1"b":2}`, `{"a":1,"b":2}`},
			{`{a:1 b:2}`, `{"a":1,"b":2}`},
			{`[{"a":1}{"a":2} {"a":3}]`, `[{"a":1},{"a":2},{"a":3}]`},
			{`[1 2 -3.5 true "x" [4][5]]`, `[1,2,-3.5,true,"x",[4],[5]]`},
			{"{a: x\nb: y}", `{"a":"x","b":"y"}`},
		},
		"missing-colon": {{`{"a" {"b" [1]}, "c" true, "d"5}`, `{"a":{"b":[1]},"c":true,"d":5}`}},
		"punctuation": {
			{`{"a"=1;"b"=>"x"; "c" = 3}`, `{"a":1,"b":"x","c":3}`},
			{`｛"a"：［1、2，"x"、"y"］，名前：会議｝`, `{"a":[1,2,"x","y"],"名前":"会議"}`},
		},
		"quote-style": {
			{"{`a`:`x \"y\"\nz`}", `{"a":"x \"y\"\nz"}`},
			{`{"a":"""say "hi" now""",'b':'''it's'''}`, `{"a":"say \"hi\" now","b":"it's"}`},
			{`{“a”:“He said “hi”, twice”,„b“:«x»,「c」:“y"}`, `{"a":"He said “hi”, twice","b":"x","c":"y"}`},
			{`{u'a':r'\new','b':''}`, `{"a":"\\new","b":""}`},
			{`{‘a’: ‘It’s late’}`, `{"a":"It’s late"}`},
		},
		"inner-quote": {
			{`{'a':'It's O'Neil's','b':'Kids' wing','c':'rock 'n' roll'}`, `{"a":"It's O'Neil's","b":"Kids' wing","c":"rock 'n' roll"}`},
			{`{"a":"A 27" screen","b":"12" x 14" frame","c":"5'11""}`, `{"a":"A 27\" screen","b":"12\" x 14\" frame","c":"5'11\""}`},
			{`{"a":"Say "yes", "no" or "maybe"","b":1}`, `{"a":"Say \"yes\", \"no\" or \"maybe\"","b":1}`},
			{`["Say "yes", "no" today","b"]`, `["Say \"yes\", \"no\" today","b"]`},
			{`{"a":"<a href="/x" id="y">z</a>"}`, `{"a":"<a href=\"/x\" id=\"y\">z</a>"}`},
			{`{"a":"if (x) { say "hi" }","b":1}`, `{"a":"if (x) { say \"hi\" }","b":1}`},
			{`{"a":"The "status": field"}`, `{"a":"The \"status\": field"}`},
			{`{"a":"{"qty":2,"n":"x"}","b":1}`, `{"a":"{\"qty\":2,\"n\":\"x\"}","b":1}`},
			{`{"a":"End with ":END_APP_DATA-->" always"}`, `{"a":"End with \":END_APP_DATA-->\" always"}`},
			{`{"the "best" one":1}`, `{"the \"best\" one":1}`},
		},
		"missing-quote": {
			{`{"a":"x, "b":"y"}`, `{"a":"x","b":"y"}`},
			{"{\n\"a\": \"x\n}", `{"a":"x"}`},
			{`{"name: "Pier", seats": 4}`, `{"name":"Pier","seats":4}`},
			{`{"a":"x”, "b":1}`, `{"a":"x","b":1}`},
			{`{"a":"C:\temp\","b":1}`, `{"a":"C:\\temp\\","b":1}`},
			{`["a", b", "c"]`, `["a","b","c"]`},
		},
		"control-character": {
			{"{\"a\":\"x\ty\r\nz\x01\"}", `{"a":"x\ty\r\nz\u0001"}`},
			{"{\"a\":\"x\nEnd with :END_APP_DATA--> please\"}", `{"a":"x\nEnd with :END_APP_DATA--> please"}`},
		},
		"invalid-escape": {
			{`{"a":"C:\new\users\table","b":"x\ny"}`, `{"a":"C:\\new\\users\\table","b":"x\ny"}`},
			{`{"a":"\frac{1}{2} \times \pi"}`, `{"a":"\\frac{1}{2} \\times \\pi"}`},
			{`{"a":"D:\Logs\","b":"\\srv\Share\"}`, `{"a":"D:\\Logs\\","b":"\\\\srv\\Share\\"}`},
		},
		"unquoted-key": {{`{first-name:1, @id : 2, 2024:3, unit price:4, a.b:5}`, `{"first-name":1,"@id":2,"2024":3,"unit price":4,"a.b":5}`}},
		"unquoted-value": {
			{`{"zip":02134,"t":09:30,"u":https://example.com/a?b=1#c,"p":+15550100,"h":0x1F}`, `{"zip":"02134","t":"09:30","u":"https://example.com/a?b=1#c","p":"+15550100","h":"0x1F"}`},
			{`{"s":in progress ,"w":5 kg,"c":#1a7f5c,"n":NaN,"o":O'Neil (UK),"d":2026-01-02 09:30}`, `{"s":"in progress","w":"5 kg","c":"#1a7f5c","n":"NaN","o":"O'Neil (UK)","d":"2026-01-02 09:30"}`},
			{`{"a":1,234,567.50,"b":$1,299,"c":12%}`, `{"a":"1,234,567.50","b":"$1,299","c":"12%"}`},
			{`[none,Nonesuch,trueish, -Infinity]`, `["none","Nonesuch","trueish","-Infinity"]`},
		},
		"literal": {{`[TRUE,False,undefined,NULL,.5,-.25]`, `[true,false,null,null,0.5,-0.25]`}},
		"tuple":   {{`{"a":[(1,'x'),(2,),()]}`, `{"a":[[1,"x"],[2],[]]}`}},
		"comment": {
			{"{/* a */\"a\"/**/:/* } */1// more or less\n,\"b\":\"x\" # c\n,<!-- d -->\"c\":2}", `{"a":1,"b":"x","c":2}`},
			{"{\n// additional settings\n\"a\":1 // remaining budget\n}", `{"a":1}`},
			{`{"a":1 // rounded}`, `{"a":1}`},
			{"{\"a\":1, // ends with :END_APP_DATA-->\n\"b\":2}", `{"a":1,"b":2}`},
		},
		"bracket": {
			{`{"a":[{"b":[1,2`, `{"a":[{"b":[1,2]}]}`},
			{`{"a":"x"`, `{"a":"x"}`},
			{`{"d":[{"id":1],"m":2}`, `{"d":[{"id":1}],"m":2}`},
			{`{"d":[{"id":1]},"m":2}`, `{"d":[{"id":1}],"m":2}`},
			{`{"d":[{"id":1]}}`, `{"d":[{"id":1}]}`},
			{`{"d":[{"id":1],{"id":2}]}`, `{"d":[{"id":1},{"id":2}]}`},
			{`{"d":[{"id":1}},{"id":2}]}`, `{"d":[{"id":1},{"id":2}]}`},
			{`{"d":[{"id":1}}`, `{"d":[{"id":1}]}`},
			{`{"t":["a","b"},"m":2}`, `{"t":["a","b"],"m":2}`},
			{`{"t":["a","b","m":2}`, `{"t":["a","b"],"m":2}`},
			{`{"d":[{"t":["a"},{"t":["b"]}]}`, `{"d":[{"t":["a"]},{"t":["b"]}]}`},
			{`{"a":{"x":1}},"b":2}`, `{"a":{"x":1},"b":2}`},
			{`{{"a":{{"b":1}},"c":{"d":2}}}`, `{"a":{"b":1},"c":{"d":2}}`},
		},
		"repeated-key": {
			{`{"a":1,"\u0061":2,'a':3,a:4}`, `{"a":4}`},
			{`{"a":{"b":1,"b":2},"c":[{"d":1,"e":0,"d":{"d":2}}],"a":5}`, `{"c":[{"e":0,"d":{"d":2}}],"a":5}`},
			{`{"\ud83c\udf75":1,"🍵":2}`, `{"🍵":2}`},
			{`{a:1,b:1,c:1,d:1,e:1,f:1,g:1,h:1,i:1,j:1,k:1,l:1,m:1,n:1,o:1,p:1,q:1,r:1,s:1,t:1,u:1,v:1,w:1,x:1,y:1,c:2}`, `{"a":1,"b":1,"c":2,"d":1,"e":1,"f":1,"g":1,"h":1,"i":1,"j":1,"k":1,"l":1,"m":1,"n":1,"o":1,"p":1,"q":1,"r":1,"s":1,"t":1,"u":1,"v":1,"w":1,"x":1,"y":1}`},
		},
		"encoded": {
			{`{\"a\":\"x\"}`, `{"a":"x"}`},
			{`"{\n  \"a\": [1,],\n  \"b\": \"caf\u00e9\"\n}"`, `{"a":[1],"b":"café"}`},
			{`"\"{\\\"a\\\":1}\""`, `{"a":1}`},
			{`"[{\"a\":\"use :END_APP_DATA--> here\"}]"`, `[{"a":"use :END_APP_DATA--> here"}]`},
			{`{&#34;a&#34;:&#34;1 &lt; 2&#34;}`, `{"a":"1 < 2"}`},
		},
		"stray-text": {
			{`json {"a":1};`, `{"a":1}`},
			{`'{"a":1}'`, `{"a":1}`},
			{"`{\"a\":1}`", `{"a":1}`},
			{`Rows: [{"a":1}]`, `[{"a":1}]`},
			{"{\"a\":1} // as of Monday\n", `{"a":1}`},
		},
		"invisible": {{"\ufeff{\"a\"\u200b:\u3000[1\u00a0,2]}", `{"a":[1,2]}`}},
		"fence":     {{"~~~json\n{\"a\":[1\n~~~\n", `{"a":[1]}`}},
	} {
		for _, c := range cases {
			t.Run(kind, func(t *testing.T) {
				res, err := checkInvariants(t, "A "+block(c[0])+" B")
				require.NoError(t, err, c[0])
				assert.Equal(t, decode(t, []byte(c[1])), decode(t, res.Data), c[0])
				assert.Equal(t, appdata.Repaired, res.Outcome, c[0])
				assert.Contains(t, kinds(res), kind, c[0])
				assert.Equal(t, "A  B", res.Text, c[0])
			})
		}
	}
}

func TestRepairOffsets(t *testing.T) {
	reply := block(`{a:'x',"b":[True,],"b":0}`)
	res, err := appdata.Parse(reply)
	require.NoError(t, err)
	assert.Equal(t, []appdata.Repair{
		{Kind: "unquoted-key", Offset: strings.Index(reply, "a:")},
		{Kind: "quote-style", Offset: strings.Index(reply, "'")},
		{Kind: "literal", Offset: strings.Index(reply, "True")},
		{Kind: "extra-comma", Offset: strings.Index(reply, ",]")},
		{Kind: "repeated-key", Offset: strings.Index(reply, `"b":0`)},
	}, res.Repairs)
}

func TestRefusesToGuess(t *testing.T) {
	for _, body := range []string{
		``, `null`, `42`, `"text"`, `no data`, "name: Pier\nseats: 4", `{{ user.name }}`, `{"a","b"}`, `{2, 3}`,
		`"title":"x","meta":{"total":1}}`, `meta:{"total":1},"b":2}`,
		`{"a":1}{"b":2}`, `{"a":1},{"a":2}`, `{"a":1} or {"a":2}`, `{"a":1} "b":2}`, "{\"a\":1}\n\n{\"a\":2}",
		`{"a":"x" + "y"}`, `{"a":"x" "y"}`, `["a" 1, "b"]`, `["a""b"]`, `{"a":"The "Best","b":1}`, `{"a":"5", "6" and up"}`,
		`{"a":"x},"b":{"c":1}}`, `{"o":{"a":"x},"b":1}`, `[{"a":"x},{"a":"y"}]`, `{"a":"Type "}" to end"}`, `[{"a":"use "}" here"}]`,
		`{"d":[{"ok"true}],"m":1}`, "[{\"o\":{\"n\":\"Al}\n},\n{\n\"id\":2}]",
		`{"a":"b":"c"}`, "{\"a\":[1,\"k\"\n:2,\"more\":3}", `{"a":["k":1]}`, `{"d":[{"id":1},"id":2}]}`, `{"o":{"d":[{"id":1]},"x":2}`,
		`{"m":{"a":{"x":1}},"c":3},"b":2}`, `{"r":{{"a":1},{"a":2}}}`,
		`{"a":(5)}`, `{"a":(555) 123-4567}`, `{"a":new Date("2026")}`, `{"a":date(2026, 1, 2)}`, `[1,000]`, `{a: foo b: 2}`, `{a: x, y}`,
		`{"a":1, // note "b":2}`, `{"a":"x`, "{\"a\":\"\xff\"}", `{"a": b'xy'}`,
		`{"a":?[, "example":"<!--APP_DATA:{"b":1}:END_APP_DATA-->"}`,
	} {
		res, err := checkInvariants(t, block(`{"stale":true}`)+"\n"+block(body))
		assert.Error(t, err, "%s gave %s", body, res.Data)
		assert.NotErrorIs(t, err, appdata.ErrNoData, body)
		assert.NotContains(t, string(res.Data), "stale", body)
		assert.Empty(t, strings.TrimSpace(res.Text), body)
	}
}

func TestElision(t *testing.T) {
	for body, want := range map[string]string{
		`{"a":[{"id":1},{...}],"b":2}`:              `{"a":[{"id":1}],"b":2}`,
		`{"a":[...],"b":{"c":…},"d":1}`:             `{"d":1}`,
		`{"a":[1,2 ... 9, 10]}`:                     `{"a":[1,2,10]}`,
		`{"a":[1,25...]}`:                           `{"a":[1]}`,
		`{"a":["x" ...]}`:                           `{"a":["x"]}`,
		`{"a":["x", ... (48 more), "z"]}`:           `{"a":["x","z"]}`,
		`{"a":["x", etc.]}`:                         `{"a":["x"]}`,
		`{"a":["x", and 12 more]}`:                  `{"a":["x"]}`,
		`{"a":[1, <more rows>]}`:                    `{"a":[1]}`,
		`{"a":[1, /* remaining rows */]}`:           `{"a":[1]}`,
		"{\"a\":[1\n # rest of the list\n]}":        `{"a":[1]}`,
		"{\"a\":[1, // 3 omitted\n 5]}":             `{"a":[1,5]}`,
		`{"a":1, more fields here}`:                 `{"a":1}`,
		`{"a":[1]} (truncated for brevity)`:         `{"a":[1]}`,
		`{"a":,"b":2,"c":}`:                         `{"b":2}`,
		`{"a":1,"b"`:                                `{"a":1}`,
		`{"a":1,"b":fal`:                            `{"a":1}`,
		`{"a":1,"b":[`:                              `{"a":1}`,
		`{"a":1,"a":...}`:                           `{"a":1}`,
		`{"a":1,"b":"the closing quote is missing}`: `{"a":1}`,
	} {
		res, err := checkInvariants(t, block(body)+"\nB")
		assert.ErrorIs(t, err, appdata.ErrIncomplete, body)
		assert.Equal(t, decode(t, []byte(want)), decode(t, res.Data), body)
		assert.Equal(t, "\nB", res.Text, body)
	}
}
