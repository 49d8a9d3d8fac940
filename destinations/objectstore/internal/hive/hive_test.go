package hive_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spillway/spillway/destinations/objectstore/internal/hive"
	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/protocol/record/recordtest"
)

var longName = strings.Repeat("x", 70)

var stream = recordtest.Stream(`{"type":"object","properties":{
	"s":{"type":"string"},"i":{"type":"integer"},"b":{"type":"boolean"},"o":{"type":"object"},
	"d":{"type":"string","format":"date"},"t":{"type":"string","format":"date-time"},
	"w":{"type":"string","format":"date-time","airbyte_type":"timestamp_without_timezone"},
	"_Odd Name":{"type":"string"},"c":{"type":"string"},"C_VALUE":{"type":"string"},
	"名前":{"type":"string"},"` + longName + `":{"type":"string"}}}`)

const null = "__HIVE_DEFAULT_PARTITION__"

func folder(t *testing.T, field, by, value string) string {
	t.Helper()
	partition, err := hive.New(stream, []hive.Level{{Field: field, By: by}})
	if err != nil {
		t.Fatal(err)
	}
	r := recordtest.New(t, stream, fmt.Sprintf(`{%q:%s}`, field, value))
	r.EmittedAt = 1893585600007
	dst := partition([]byte("kept/"), r)
	if allocations := testing.AllocsPerRun(5, func() { dst = partition(dst[:5], r) }); allocations > 0 {
		t.Errorf("%s by %s allocates", value, by)
	}
	return strings.TrimPrefix(string(dst), "kept/")
}

func TestFolders(t *testing.T) {
	for _, c := range [][4]string{
		{"s", "value", `"east"`, "s_value=east"},
		{"s", "value", `"../a=b %\n\u0000."`, "s_value=..%2Fa%3Db%20%25%0A%00%2E"},
		{"s", "value", `"Z\u00fcrich"`, "s_value=Zürich"},
		{"s", "value", `null`, "s_value=" + null},
		{"s", "value", `""`, "s_value=" + null},
		{"s", "value", `"` + null + `"`, "s_value=%5F" + null[1:]},
		{"s", "value", `"NULL"`, "s_value=%4EULL"},
		{"s", "day", `"2030-01-02"`, "s_day=2030-01-02"},
		{"s", "day", `"soon"`, "s_day=" + null},
		{"i", "value", `7.0`, "i_value=7"},
		{"i", "value", `"x"`, "i_value=" + null},
		{"b", "value", `false`, "b_value=false"},
		{"d", "value", `"2030/01/02"`, "d_value=2030-01-02"},
		{"d", "month", `"2030-01-02"`, "d_month=2030-01"},
		{"t", "year", `"2030-01-01T01:00:00+05:00"`, "t_year=2029"},
		{"t", "hour", `"1969-12-31T23:59:59Z"`, "t_hour=1969-12-31-23"},
		{"w", "hour", `"2030-01-02T03:04:05+05:00"`, "w_hour=2030-01-02-03"},
		{"_Odd Name", "value", `"x"`, "odd_name_value=x"},
		{"_airbyte_extracted_at", "hour", `0`, "airbyte_extracted_at_hour=2030-01-02-12"},
	} {
		if got := folder(t, c[0], c[1], c[2]); got != c[3]+"/" {
			t.Errorf("%s by %s gives %s, want %s/", c[2], c[1], got, c[3])
		}
	}
}

func TestAKeyIsNoColumnsName(t *testing.T) {
	if got := folder(t, "c", "value", `"x"`); !strings.HasPrefix(got, "c_value_") {
		t.Error(got)
	}
}

func TestLongValuesAreCutAndStayDistinct(t *testing.T) {
	long := `"` + strings.Repeat("日/", 500)
	if one, two := folder(t, "s", "value", long+`1"`), folder(t, "s", "value", long+`2"`); one == two || len(one) > 255 {
		t.Errorf("got %s and %s", one, two)
	}
}

func TestUnsuitableFieldsAreRefused(t *testing.T) {
	for _, level := range []hive.Level{{"missing", "value"}, {"o", "value"}, {"i", "day"}, {"_airbyte_extracted_at", "value"}} {
		_, err := hive.New(stream, []hive.Level{level})
		if protocol.TypeOf(err) != protocol.ConfigFailure || !strings.Contains(err.Error(), level.Field) {
			t.Errorf("%v: %v", level, err)
		}
	}
}

func TestErrorsHideValuesButNotTheUsersFolders(t *testing.T) {
	for _, name := range []string{
		folder(t, "s", "value", `"secret: é/?"`), folder(t, "c", "value", `"secret"`), folder(t, "t", "hour", `"2030-01-02T07:00:00Z"`),
		folder(t, "名前", "value", `"secret"`), folder(t, longName, "value", `"secret"`),
	} {
		key, _, _ := strings.Cut(name, "=")
		err := fmt.Errorf("in env=prod: mkdir %s: cannot put %q", strings.TrimSuffix(name, "/"), "a/"+name+"0.csv")
		hive.HideValues(&err)
		if want := fmt.Sprintf(`in env=prod: mkdir %s=[hidden]: cannot put "a/%[1]s=[hidden]/0.csv"`, key); err.Error() != want {
			t.Errorf("got %v", err)
		}
	}
}
