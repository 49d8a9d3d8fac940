package record_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/spillway/spillway/protocol/record"
	"github.com/spillway/spillway/protocol/record/recordtest"
)

// result spells a coercion's result: the value, with a ~ if truncated, or why there is none.
func result[T any](value T, outcome record.Outcome) string {
	text := fmt.Sprint(value)
	return [...]string{record.Exact: text, record.Truncated: "~" + text, record.Invalid: "invalid", record.TooLarge: "large"}[outcome]
}

func textResult(text []byte, outcome record.Outcome) string { return result(string(text), outcome) }

func TestNumbers(t *testing.T) {
	nines := strings.Repeat("9", 38)
	for _, c := range []struct{ json, int64, float64, integer38, decimal29x9 string }{
		{"0", "0", "0", "0", "0"},
		{"-0", "0", "-0", "0", "0"},
		{"3.0", "3", "3", "3", "3"},
		{"12e2", "1200", "1200", "1200", "1200"},
		{"3.5", "invalid", "3.5", "invalid", "3.5"},
		{"-0.010", "invalid", "-0.01", "invalid", "-0.01"},
		{`"3"`, "3", "3", "3", "3"},
		{`"+00\u0033"`, "3", "3", "3", "3"},
		{`"3.0"`, "invalid", "3", "invalid", "3"},
		{`"-.5e1"`, "invalid", "-5", "invalid", "-5"},
		{"9007199254740993", "9007199254740993", "~9.007199254740992e+15", "9007199254740993", "9007199254740993"},
		{"-9223372036854775808", "-9223372036854775808", "-9.223372036854776e+18", "-9223372036854775808", "-9223372036854775808"},
		{"9223372036854775808", "large", "9.223372036854776e+18", "9223372036854775808", "9223372036854775808"},
		{"20000000000.000000003", "invalid", "~2e+10", "invalid", "20000000000.000000003"},
		{"0.30000000000000004", "invalid", "0.30000000000000004", "invalid", "~0.3"},
		{"-0.0000000005", "invalid", "-5e-10", "invalid", "~-0.000000001"},
		{"-0.0000000004", "invalid", "-4e-10", "invalid", "~0"},
		{"9.9999999995", "invalid", "9.9999999995", "invalid", "~10"},
		{nines[:29] + ".9999999999", "invalid", "~1e+29", "invalid", "large"},
		{nines, "large", "~1e+38", nines, "large"},
		{"1e38", "large", "1e+38", "large", "large"},
		{"5e-324", "invalid", "5e-324", "invalid", "~0"},
		{"4e-324", "invalid", "~5e-324", "invalid", "~0"},
		{"1e309", "large", "large", "large", "large"},
		{"1e" + nines, "large", "large", "large", "large"},
		{"1e-" + nines, "invalid", "~0", "invalid", "~0"},
		{"0e" + nines, "0", "0", "0", "0"},
		{"1" + strings.Repeat("0", 20_000) + "e-20000", "1", "1", "1", "1"},
		{"9007199254740993." + strings.Repeat("0", 900) + "1", "invalid", "~9.007199254740994e+15", "invalid", "~9007199254740993"},
	} {
		v := recordtest.Value(t, c.json)
		equal(t, "Int64 of "+c.json, result(v.Int64()), c.int64)
		equal(t, "Float64 of "+c.json, result(v.Float64()), c.float64)
		equal(t, "AppendInteger of "+c.json, textResult(v.AppendInteger(nil, 38)), c.integer38)
		equal(t, "AppendDecimal of "+c.json, textResult(v.AppendDecimal(nil, 29, 9)), c.decimal29x9)
	}
}

func TestValuesOfTheWrongKindAreInvalid(t *testing.T) {
	for _, text := range []string{"true", "null", "[1]", "{}", `""`, `"NaN"`, `"Infinity"`, `"0x10"`, `"1_0"`, `" 1"`, `"1e"`, `"."`, `"-"`} {
		v := recordtest.Value(t, text)
		equal(t, text, result(v.Int64())+result(v.Float64())+textResult(v.AppendDecimal(nil, 9, 9))+result(v.Date()), strings.Repeat("invalid", 4))
	}
	for text, want := range map[string]string{"true": "true", "false": "false", `"true"`: "invalid", "1": "invalid"} {
		equal(t, text, result(recordtest.Value(t, text).Bool()), want)
	}
}

var modestNumber = regexp.MustCompile(`^-?(0|[1-9]\d{0,400})(\.\d{1,900})?([eE][-+]?\d{1,3})?$`)

// checkNumber compares the coercions of a JSON number with math/big's arithmetic.
func checkNumber(t *testing.T, d *record.Decoder, text string, integerDigits, scale int) {
	t.Helper()
	v := decode(t, d, userLine(`{"id":`+text+"}")).Record.Fields[0]
	exact, _ := new(big.Rat).SetString(text)
	outcomeOf := func(spellings ...string) record.Outcome {
		for _, spelled := range spellings {
			if r, _ := new(big.Rat).SetString(spelled); r.Cmp(exact) == 0 {
				return record.Exact
			}
		}
		return record.Truncated
	}

	wantInt64, wantInteger := "invalid", "invalid"
	if exact.IsInt() {
		if wantInt64, wantInteger = "large", "large"; exact.Num().IsInt64() {
			wantInt64 = exact.Num().String()
		}
		if len(new(big.Int).Abs(exact.Num()).String()) <= integerDigits {
			wantInteger = exact.Num().String()
		}
	}
	equal(t, "Int64 of "+text, result(v.Int64()), wantInt64)
	equal(t, "AppendInteger of "+text, textResult(v.AppendInteger(nil, integerDigits)), wantInteger)

	wantFloat := "large"
	if f, _ := exact.Float64(); !math.IsInf(f, 0) {
		if text[0] == '-' {
			f = math.Copysign(f, -1)
		}
		wantFloat = result(f, outcomeOf(strconv.FormatFloat(f, 'e', -1, 64), strconv.FormatFloat(f, 'x', -1, 64)))
	}
	equal(t, "Float64 of "+text, result(v.Float64()), wantFloat)

	rounded := exact.FloatString(scale)
	if scale > 0 {
		rounded = strings.TrimSuffix(strings.TrimRight(rounded, "0"), ".")
	}
	if rounded == "-0" {
		rounded = "0"
	}
	wantDecimal := "large"
	if whole, _, _ := strings.Cut(strings.TrimPrefix(rounded, "-"), "."); len(whole) <= integerDigits {
		wantDecimal = result(rounded, outcomeOf(rounded))
	}
	equal(t, fmt.Sprintf("AppendDecimal(%d, %d) of %s", integerDigits, scale, text), textResult(v.AppendDecimal(nil, integerDigits, scale)), wantDecimal)
}

func TestNumbersAgreeWithBigArithmetic(t *testing.T) {
	g, d := newGenerator(5), newDecoder(t)
	digits := func() string {
		return g.join(11, "", func() string { return g.pick("0", "9", "99", "5", "4", strconv.Itoa(g.IntN(100))) })
	}
	for range 10_000 {
		text := g.pick("", "-") + g.pick("0", "9"+digits(), "1"+digits()) + g.pick("", ".0"+digits(), "."+digits()+"5") +
			g.pick("", "", "", fmt.Sprint("e", g.IntN(50)-25), fmt.Sprint("E", g.IntN(680)-345))
		double := strconv.FormatFloat(g.NormFloat64()*math.Pow10(g.IntN(24)-8), g.pick("f", "e")[0], []int{-1, -1, 15, 16, 60}[g.IntN(5)], 64)
		checkNumber(t, d, text, 1+g.IntN(24), g.IntN(12))
		checkNumber(t, d, double, 29, 9)
	}
}

// Each shortest spelling is tried with its neighbours, which give the same double or the next.
func TestLongSpellingsOfDoubles(t *testing.T) {
	d, random := newDecoder(t), rand.New(rand.NewPCG(17, 53))
	for i := range 3000 {
		f := math.Ldexp(1+random.Float64(), random.IntN(100)-35)
		switch i % 8 {
		case 0:
			f = math.Ldexp(1+float64(random.IntN(5)-2)*0x1p-52, i/8%100-35)
		case 1:
			f = math.Pow10(i/8%30-10) * (1 + float64(random.IntN(9)-4)*0x1p-52)
		case 2:
			f = float64(float32(f))
		}
		for _, precision := range []int{-1, 15, 16} {
			digits, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', precision, 64), "e")
			for last := digits[len(digits)-1] - 1; last <= digits[len(digits)-1]+1; last++ {
				if text := digits[:len(digits)-1] + string(last) + "e" + exponent; modestNumber.MatchString(text) {
					checkNumber(t, d, text, 29, 9)
				}
			}
		}
		checkNumber(t, d, strconv.FormatFloat(-f, 'f', -1, 64), 29, 9)
	}
}

func TestThePointAtEveryPlace(t *testing.T) {
	const digits = "98765432101234567890"
	d := newDecoder(t)
	for length := 1; length <= len(digits); length++ {
		for point := 1; point <= length; point++ {
			text := strings.TrimSuffix(digits[:point]+"."+digits[point:length], ".")
			for _, spelled := range []string{text, "-" + text, text + "e1", "-0." + strings.Repeat("0", point)} {
				checkNumber(t, d, spelled, 12, 9)
			}
		}
	}
}

func FuzzNumber(f *testing.F) {
	d := newDecoder(f)
	f.Add("-12.995e1", uint8(3), uint8(1))
	f.Add("0.30000000000000004", uint8(29), uint8(9))
	f.Fuzz(func(t *testing.T, text string, integerDigits, scale uint8) {
		if modestNumber.MatchString(text) {
			checkNumber(t, d, text, 1+int(integerDigits), int(scale))
		}
		v := decode(t, d, userLine(`{"id":`+string(record.AppendQuoted(nil, []byte(text)))+"}")).Record.Fields[0]
		_, asFloat := v.Float64()
		if _, asDecimal := v.AppendDecimal(nil, 38, 9); (asFloat == record.Invalid) != (asDecimal == record.Invalid) {
			t.Errorf("%q is %d as a double and %d as a decimal", text, asFloat, asDecimal)
		}
	})
}
