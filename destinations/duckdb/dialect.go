package duckdb

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/spillway/spillway/destinations/warehouse"
	"github.com/spillway/spillway/protocol"
)

var (
	varchar  = plain("VARCHAR")
	jsonText = plain("JSON")
	decimal  = &warehouse.Type{DDL: "DECIMAL(38,9)", Reported: []string{"DECIMAL(38,9)"}, IntegerDigits: 29, Scale: 9}
)

func plain(name string) []*warehouse.Type {
	return []*warehouse.Type{{DDL: name, Reported: []string{name}}}
}

var dialect = &warehouse.Dialect{
	Name:        func(text string) string { return cmp.Or(strings.ReplaceAll(text, "\x00", "_"), "_") },
	IgnoresCase: true, MaxColumns: math.MaxUint16,
	Types: map[protocol.Kind][]*warehouse.Type{
		protocol.String:      varchar,
		protocol.Boolean:     plain("BOOLEAN"),
		protocol.Integer:     plain("BIGINT"),
		protocol.Number:      {decimal, plain("DOUBLE")[0]},
		protocol.Date:        plain("DATE"),
		protocol.Time:        plain("TIME"),
		protocol.TimeTZ:      plain("TIME WITH TIME ZONE"),
		protocol.Timestamp:   plain("TIMESTAMP"),
		protocol.TimestampTZ: plain("TIMESTAMP WITH TIME ZONE"),
		protocol.Object:      jsonText,
		protocol.Array:       jsonText,
		protocol.Union:       jsonText,
		protocol.Unknown:     jsonText,
	},
	RawID: varchar[0], Meta: jsonText[0], Data: jsonText[0], Files: warehouse.DuckDBCells,

	TransactionalDDL: true,
	Convert:          convert, Fill: warehouse.AlterUsing,
	Upsert: warehouse.InsertDelete,
}

func convert(column, from string, kind protocol.Kind, to *warehouse.Type) (expression string, lossless bool) {
	text := "CAST(" + column + " AS VARCHAR)"
	if from == "JSON" {
		text = "(" + column + " ->> '$')"
	}
	switch kind {
	case protocol.String:
		return text, from != "JSON"
	case protocol.Union, protocol.Unknown:
		return "to_json(" + column + ")", !strings.HasPrefix(from, "DECIMAL")
	case protocol.Integer:
		text = fmt.Sprintf(`CASE WHEN regexp_full_match(%s, '-?[0-9]+(\.0*)?') THEN %[1]s END`, text) // a cast would round
	default:
	}
	return fmt.Sprintf("TRY_CAST(%s AS %s)", text, to.DDL), from == "BIGINT" && kind == protocol.Number
}
