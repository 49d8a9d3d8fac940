package duckdb

import (
	"cmp"
	"context"
	"database/sql"
	"strings"

	"github.com/spillway/spillway/destinations/warehouse"
	"github.com/spillway/spillway/internal/sqlrows"
)

type session struct {
	driver *driver
	conn   *sql.Conn
}

// Exec puts new limits into force between transactions.
func (s *session) Exec(ctx context.Context, statement string) (int64, error) {
	if statement == "BEGIN" && s.driver.limits != s.driver.running {
		s.Close()
		conn, err := s.driver.connect(ctx)
		if err != nil {
			return 0, err
		}
		s.conn = conn
	}
	rows, err := s.exec(ctx, statement)
	return rows, s.driver.explain(err)
}

func (s *session) exec(ctx context.Context, statement string) (int64, error) {
	result, err := s.conn.ExecContext(ctx, statement)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (s *session) Query(ctx context.Context, statement string, visit func(row []string) error) error {
	rows, err := s.conn.QueryContext(ctx, statement)
	if err != nil {
		return s.driver.explain(err)
	}
	defer rows.Close()
	if err := sqlrows.Visit(rows, visit); err != nil {
		return err
	}
	return explain(rows.Err())
}

func tablesQuery(schema string) string {
	return "SELECT table_name, column_name, data_type, '' FROM duckdb_schemas() s LEFT JOIN duckdb_columns() c ON c.schema_oid = s.oid " +
		"WHERE s.database_name = current_database() AND s.schema_name ILIKE " + dialect.Literal(likeEscaper.Replace(schema)) +
		` ESCAPE '\' ORDER BY table_name, column_index`
}

var likeEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

func (s *session) Tables(ctx context.Context, schema string, visit func(warehouse.Table)) (bool, error) {
	return warehouse.QueryTables(ctx, s, tablesQuery(schema), visit)
}

func (s *session) Load(ctx context.Context, load *warehouse.Load) (int64, error) {
	from, err := newSource(load, s.driver.types)
	if err != nil {
		return 0, err
	}
	rows, err := s.exec(context.WithValue(ctx, sourceKey{}, from), loadStatement(load))
	if err := cmp.Or(from.close(), s.driver.explain(err)); err != nil {
		return 0, err
	}
	s.driver.grow(from.content)
	return rows, nil
}

func (s *session) Close() { _ = s.conn.Close() }
