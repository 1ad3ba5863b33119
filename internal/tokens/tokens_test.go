package tokens

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The counts are those of the o200k tokenizer. The benchmarks compare with it on
// longer texts.
func TestEstimate(t *testing.T) {
	for text, want := range map[string]int{
		"Answer greetings and general questions without a tool. If a request is ambiguous, ask one short question first.": 21,
		`{"data":[{"id":1042,"name":"Harbour Foods","status":"lead","created":"2026-03-04"}],"meta":{"total":1}}`:         35,
		"客户要求下周之前确认报价，并安排送货。如果库存不够，请先联系仓库，再把新的时间告诉销售经理。你负责回答关于订单和发票的问题。查不到记录时要如实说明，不要编造数据。用户一次提出几个要求时，按顺序逐个处理；删除或修改之前，先用一句话说明将要做什么。": 81,
		"あなたは顧客管理の専門家です。依頼があいまいなときは、ツールを呼ぶ前に短い質問を一つしてください。":                                                                          38,
	} {
		assert.InEpsilon(t, want, Estimate(text), 0.15, text)
	}
	assert.Zero(t, Estimate(""))
}

func TestLongRunsAreNotOneToken(t *testing.T) {
	for _, unit := range []string{"a", "A", "7", " ", "\n", "=", ".\n", "\xff", "这"} {
		assert.Greater(t, Estimate(strings.Repeat(unit, 10000)), 100, "%q", unit)
	}
}
