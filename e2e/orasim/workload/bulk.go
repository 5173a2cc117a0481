package workload

import (
	"strconv"
	"time"

	"redoline/e2e/orasim/datum"
	"redoline/e2e/orasim/engine"
)

func runBulk(r *run) {
	t := r.create(engine.Definition{Schema: "APP", Name: "READINGS", Key: []string{"ID"}, Columns: []engine.Column{
		required("ID", "NUMBER(10)"), required("METER", "VARCHAR2(30)"), optional("AMOUNT", "NUMBER(12,3)"), required("TAKEN_AT", "DATE"),
	}})
	// A row is a function of its id, because the engine asks for the rows again instead of keeping them.
	salt := r.random.Int64N(1 << 30)
	r.fail(r.db.Connect().Load(t, func(yield func(engine.Values) bool) {
		for id := int64(1); id <= int64(r.goal); id++ {
			n := (id*2654435761 + salt) % 1_000_000_007
			values := engine.Values{
				datum.Int(id), datum.Varchar("meter-" + strconv.FormatInt(n%100_000, 10)),
				datum.Scaled(n, 3), datum.Date(firstDay.Add(time.Duration(id) * time.Second)),
			}
			if !yield(values) {
				return
			}
		}
	}))
}
