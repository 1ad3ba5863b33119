// Package appdata splits a model's reply into the text that a person reads and
// the JSON that an app shows. Use it wherever a model is asked to write
//
//	<!--APP_DATA:{"title":"Sales"}:END_APP_DATA-->
//
// and cannot be trusted to do so exactly. [Parse] reads a whole reply and a
// [Stream] reads one as it arrives; both give the same [Result].
//
// Damage that loses nothing is mended and listed in Result.Repairs. Data that
// was cut off or elided always comes with an error, and so does a block that
// has two likely readings: code that only checks the error never receives a
// partial or guessed value. Valid JSON comes back byte for byte.
//
// Package appdata/schema checks the data against what an app expects.
package appdata
