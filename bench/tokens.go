package main

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"math"
	"strings"
	"sync"

	"github.com/tiktoken-go/tokenizer/codec"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/examples/channels"
	"github.com/appweft/appweft/internal/tokens"
)

// tokenSamples were written by a model for this check. None of them, and none of
// the project's own texts below, was used to fit the estimate.
var tokenSamples = [][2]string{
	{"prose", `The harbour office opens at six, well before the first boats come in. By then the night clerk has already written up the tide table, checked the weather twice and put the kettle on. Most mornings nothing happens that anyone would remember. A skipper asks about a berth, somebody disputes last month's invoice, and a supplier rings to say the ice will be late again. But the work matters, because every crate that leaves the quay has to be weighed, labelled and traced back to the vessel that landed it. When the records are wrong, buyers lose confidence quickly, and it can take a whole season to win them back.`},
	{"chinese", `你是一名客户关系管理助手，负责帮助销售团队查找联系人、跟进商机并整理每周的业绩报告。用户提出请求后，请先判断是否需要调用工具。如果信息不完整，就用一句话向对方确认，不要自己猜测。删除记录之前必须说明后果。上个季度华东地区的订单明显增加，但是回款速度比去年慢了不少，经理希望尽快了解原因。昨天下午下了一场大雨，街上的行人很少，她坐在窗边喝着热茶，慢慢翻看朋友从远方寄来的照片，心里觉得十分温暖。`},
	{"chinese-traditional", `你是一位客戶關係管理助理，負責協助業務團隊查詢聯絡人、追蹤商機並整理每週的業績報告。使用者提出要求後，請先判斷是否需要呼叫工具。如果資訊不完整，就用一句話向對方確認，不要自行猜測。上一季北部地區的訂單明顯增加，但是收款速度比去年慢了不少，經理希望盡快了解原因。昨天下午下了一場大雨，街上的行人很少，她坐在窗邊喝著熱茶，慢慢翻看朋友寄來的照片。`},
	{"japanese", `あなたは営業チームを支えるアシスタントです。連絡先の検索、商談の更新、毎週の売上レポートの作成を手伝ってください。情報が足りない場合は、推測せずに短く確認します。前の四半期は関西地方の注文が大きく増えましたが、入金は去年より遅れています。昨日の午後は強い雨が降り、通りを歩く人はほとんどいませんでした。彼女は窓のそばで温かいお茶を飲みながら、友人から届いた写真をゆっくり眺めていました。`},
	{"korean", `당신은 영업팀을 돕는 고객 관리 도우미입니다. 연락처를 찾고 거래를 갱신하며 매주 매출 보고서를 정리해 주세요. 정보가 부족하면 추측하지 말고 짧게 확인합니다. 지난 분기에는 남부 지역의 주문이 크게 늘었지만 입금은 작년보다 늦어졌습니다. 어제 오후에는 비가 많이 내려서 거리에 사람이 거의 없었습니다. 그녀는 창가에 앉아 따뜻한 차를 마시며 친구가 보내 준 사진을 천천히 넘겨 보았습니다.`},
}

func tokenRows(b *bench) {
	o200k := sync.OnceValue(codec.NewO200kBase)
	accuracy := func(name string, text func() string) {
		b.row("tokens/error/"+name, func(r *row) {
			sample := text()
			ratio := float64(tokens.Estimate(sample)) / float64(must(o200k().Count(sample)))
			r.atMost(100*math.Abs(ratio-1), 15, "%")
		})
	}
	for _, sample := range tokenSamples {
		accuracy(sample[0], func() string { return sample[1] })
	}
	accuracy("prompts", tokenPrompts)
	accuracy("json-schema", func() string { return string(channel.ManifestSchema()) })
	accuracy("json-compact", func() string {
		var compact bytes.Buffer
		check(json.Compact(&compact, must(fs.ReadFile(channels.FS, "crm/fixtures.json"))))
		return compact.String()
	})
	b.row("tokens/speed/prompts", func(r *row) {
		text := tokenPrompts()
		r.race(len(text), each(func() { tokens.Estimate(text) }), peer{"o200k tokenizer", 0, each(func() { must(o200k().Count(text)) })})
	})
}

// tokenPrompts joins the system prompts of the example channels.
func tokenPrompts() string {
	registry := must(channel.Load(channels.FS, nil))
	var all strings.Builder
	for _, c := range registry.Channels() {
		for _, app := range c.Apps {
			resolved, _ := registry.Resolve(c.ID, app.ID)
			all.WriteString(resolved.SystemPrompt(nil))
		}
	}
	return all.String()
}
