package duckdb

import (
	"encoding/json"
	"testing"

	"github.com/spillway/spillway/destinations/warehouse"
	"github.com/spillway/spillway/internal/spec"
	"github.com/spillway/spillway/internal/spec/spectest"
	"github.com/spillway/spillway/internal/testenv/duckdbtarget"
	"github.com/spillway/spillway/internal/testenv/sqlplace"
	"github.com/spillway/spillway/internal/testenv/warehousetest"
)

func TestSpec(t *testing.T) {
	text, err := json.Marshal(Connector.Spec())
	if err != nil {
		t.Fatal(err)
	}
	spectest.Check(t, Connector.Name, text)
}

func newPlace(t *testing.T) (*warehouse.Warehouse, sqlplace.Database) {
	file := duckdbtarget.NewFile(t)
	config, err := spec.Decode[Config](file.Config())
	if err != nil {
		t.Fatal(err)
	}
	w, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	return w, file.Database()
}

func TestStatements(t *testing.T) {
	w, _ := newPlace(t)
	load := &warehouse.Load{Table: `"shop"."cart"`, Columns: []string{`"text"`, `"price"`}}
	warehousetest.Golden(t, w, sessionSetup, tablesQuery("shop"), loadStatement(load))
}

func TestKit(t *testing.T) { warehousetest.Run(t, newPlace) }
