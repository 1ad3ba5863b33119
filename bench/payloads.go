package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
)

// payload is valid data-grid JSON of some shape and size.
type payload struct {
	name string
	json func() string
}

func payloads() (all []payload) {
	sizes := []struct {
		name  string
		bytes int
	}{{"300B", 300}, {"5KB", 5 << 10}, {"200KB", 200 << 10}, {"2MB", 2 << 20}}
	shapes := []struct {
		name   string
		row    func(r *rand.Rand, id, room int) string
		pretty bool
	}{{"grid", gridRow, false}, {"long-text", articleRow, false}, {"non-latin", nonLatinRow, false}, {"pretty", gridRow, true}, {"irregular", irregularRow, false}}
	for _, shape := range shapes {
		for _, size := range sizes {
			all = append(all, payload{shape.name + "/" + size.name, func() string {
				if !shape.pretty {
					return gridOf(shape.row, size.bytes)
				}
				var pretty bytes.Buffer
				check(json.Indent(&pretty, []byte(gridOf(shape.row, size.bytes*6/10)), "", "  "))
				return pretty.String()
			}})
		}
	}
	return all
}

func gridOf(row func(r *rand.Rand, id, room int) string, size int) string {
	r := rand.New(rand.NewPCG(1, uint64(size)))
	var rows []string
	for room := size - 130; room > 0; room -= len(rows[len(rows)-1]) + 1 {
		rows = append(rows, row(r, 1000+len(rows), room))
	}
	return fmt.Sprintf(`{"title":"Accounts","data":[%s],"meta":{"total":%d,"page":1,"pageSize":%[2]d}}`, strings.Join(rows, ","), len(rows))
}

func oneOf(r *rand.Rand, words string) string {
	choices := strings.Fields(words)
	return choices[r.IntN(len(choices))]
}

func gridRow(r *rand.Rand, id, _ int) string {
	name := oneOf(r, "Alder Birchwood Cedar Dunmore Elm Foxglove Granite Harbourside")
	return fmt.Sprintf(`{"id":%d,"name":"%s %s","email":"%s@%s.example.com","status":"%s","value":%.2f,"active":%t,"updated":"2026-%02d-%02dT09:30:00Z"}`,
		id, name, oneOf(r, "Ltd Supply Logistics Works"), oneOf(r, "sales info accounts"), strings.ToLower(name),
		oneOf(r, "lead customer churned negotiating"), r.ExpFloat64()*5000, r.IntN(2) == 0, 1+r.IntN(12), 1+r.IntN(28))
}

// irregularRow has optional members and a list, so that few rows are laid out alike.
func irregularRow(r *rand.Rand, id, _ int) string {
	row := []string{fmt.Sprintf(`{"id":%d,"name":"%s"`, id, oneOf(r, "Alder Birchwood Cedar Dunmore Elm Foxglove"))}
	for _, member := range []string{`"phone":"+1 555 0100"`, `"owner":{"id":7,"team":"north"}`, `"score":0.82`, `"archived":true`, `"parent":null`} {
		if r.IntN(2) == 0 {
			row = append(row, member)
		}
	}
	return strings.Join(row, ",") + `,"tags":["` + strings.Join([]string{"new", "priority", "overseas"}[r.IntN(3):], `","`) + `"]}`
}

func articleRow(r *rand.Rand, id, room int) string {
	var text strings.Builder
	for text.Len() < min(room, 1500) {
		for range 6 + r.IntN(14) {
			text.WriteString(oneOf(r, "the a of delivery customer asked about renewal, and we promised to follow up before it's due with pricing for next quarter") + " ")
		}
		text.WriteString(oneOf(r, `soon. again. today.\n \"again\". there.\n\n`) + " ")
	}
	return fmt.Sprintf(`{"id":%d,"notes":"%s"}`, id, text.String())
}

func nonLatinRow(r *rand.Rand, id, _ int) string {
	return fmt.Sprintf(`{"番号":%d,"会社名":"%s","город":"%s","备注":"%s","金額":%d}`, id,
		oneOf(r, "青葉商事株式会社 みなと物流 さくら製作所"), oneOf(r, "Тверь Новосибирск Казань"),
		oneOf(r, "客户要求下周之前确认报价，并安排送货。 已付款✅ متابعة\u200cالطلب 다음주에연락예정"), r.IntN(1e6))
}
