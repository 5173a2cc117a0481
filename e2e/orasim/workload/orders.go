package workload

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"redoline/e2e/orasim/datum"
	"redoline/e2e/orasim/engine"
)

const (
	orderClients = 16
	// orderRollbackOdds is one in how many transactions is rolled back.
	orderRollbackOdds = 40
)

// Indexes of the columns that are updated.
const (
	stockQuantity, stockChanged        = 3, 4
	orderStatus, orderTotal, orderNote = 2, 3, 5
	lineShipped                        = 5
	auditDetail, auditReviewed         = 2, 3
)

var firstDay = time.Date(2026, time.January, 5, 9, 0, 0, 0, time.UTC)

// shop is the state of the Orders workload.
type shop struct {
	stock, orders, lines, audit, visits *engine.Table

	items []*engine.Row
	// open holds the committed orders that no client is working on.
	open []order
	// entries holds committed audit rows, some of which have been deleted since.
	entries   []*engine.Row
	lastOrder int64
	clock     time.Time
}

type order struct {
	id    int64
	row   *engine.Row
	lines []*engine.Row
}

func runOrders(r *run) {
	s := newShop(r)
	s.stockUp(r)
	r.interleave(orderClients, func(c *client) {
		switch n := r.random.IntN(100); {
		case n < 58 || len(s.open) == 0:
			s.place(c)
		case n < 90:
			s.ship(c)
		default:
			s.cancel(c)
		}
	})
}

func required(name, typ string) engine.Column {
	return engine.Column{Name: name, Type: typ, NotNull: true}
}

func optional(name, typ string) engine.Column { return engine.Column{Name: name, Type: typ} }

func set(column int, v datum.Value) engine.Assignment {
	return engine.Assignment{Column: column, Value: v}
}

func newShop(r *run) *shop {
	s := &shop{clock: firstDay}
	s.stock = r.create(engine.Definition{Schema: "APP", Name: "STOCK", Key: []string{"ID"}, Columns: []engine.Column{
		required("ID", "NUMBER(9)"), required("NAME", "VARCHAR2(60)"), required("PRICE", "NUMBER(10,2)"),
		required("QUANTITY", "NUMBER(9)"), optional("CHANGED_AT", "TIMESTAMP(6)"),
	}})
	s.orders = r.create(engine.Definition{Schema: "APP", Name: "ORDERS", Key: []string{"ID"}, Columns: []engine.Column{
		required("ID", "NUMBER(10)"), required("CUSTOMER", "VARCHAR2(60)"), required("STATUS", "VARCHAR2(10)"),
		optional("TOTAL", "NUMBER(12,2)"), required("PLACED_AT", "TIMESTAMP(6)"), optional("NOTE", "VARCHAR2(400)"),
	}})
	s.lines = r.create(engine.Definition{
		Schema: "APP", Name: "ORDER_LINES", Key: []string{"ORDER_ID", "LINE_NO"},
		Columns: []engine.Column{
			required("ORDER_ID", "NUMBER(10)"), required("LINE_NO", "NUMBER(4)"), required("STOCK_ID", "NUMBER(9)"),
			required("QUANTITY", "NUMBER(4)"), required("AMOUNT", "NUMBER(12,2)"), optional("SHIPPED_ON", "DATE"),
		},
		ForeignKeys: []engine.ForeignKey{{Columns: []string{"ORDER_ID"}, Parent: s.orders}, {Columns: []string{"STOCK_ID"}, Parent: s.stock}},
	})
	s.audit = r.create(engine.Definition{Schema: "APP", Name: "AUDIT_LOG", Columns: []engine.Column{
		optional("ORDER_ID", "NUMBER(10)"), required("EVENT", "VARCHAR2(20)"),
		optional("DETAIL", "VARCHAR2(100)"), optional("REVIEWED_ON", "DATE"),
	}})
	s.visits = r.create(engine.Definition{Schema: "OTHER", Name: "VISITS", Key: []string{"ID"}, Columns: []engine.Column{
		required("ID", "NUMBER(10)"), optional("PAGE", "VARCHAR2(60)"),
	}})
	return s
}

func (s *shop) now() time.Time {
	s.clock = s.clock.Add(1237 * time.Microsecond)
	return s.clock
}

func price(item int) int64 { return 99 + int64(item)*37%20000 }

func (s *shop) stockUp(r *run) {
	list := make([]engine.Values, min(50+r.goal/50, 5000))
	for i := range list {
		list[i] = engine.Values{
			datum.Int(int64(i + 1)), datum.Varchar(fmt.Sprintf("Article %d", i+1)), datum.Scaled(price(i), 2), datum.Int(1000), {},
		}
	}
	s.items = r.seed(s.stock, list)
}

var customers = []string{"Ada Okafor", "Björn Lindqvist", "陈 伟", "Dolores O'Hara", "Émile Roux", `Farid "Fred" Aziz`, "Grant, Hill & Co"}

func (s *shop) place(c *client) {
	s.lastOrder++
	o := order{id: s.lastOrder}
	inserted := c.insert(s.orders, engine.Values{
		datum.Int(o.id), datum.Varchar(pick(c.random, customers)), datum.Varchar("NEW"), {}, datum.Timestamp(s.now()), {},
	})
	if c.failed {
		c.finish(orderRollbackOdds)
		return
	}
	o.row = inserted[0]

	// Taking stock in order of id keeps most transactions out of deadlocks.
	items := make([]int, 3+c.random.IntN(5))
	for i := range items {
		items[i] = c.random.IntN(len(s.items))
	}
	slices.Sort(items)
	var total int64
	lines := make([]engine.Values, len(items))
	for i, item := range items {
		quantity := 1 + c.random.Int64N(9)
		total += quantity * price(item)
		lines[i] = engine.Values{
			datum.Int(o.id), datum.Int(int64(i + 1)), datum.Int(int64(item + 1)), datum.Int(quantity), datum.Scaled(quantity*price(item), 2), {},
		}
	}
	if c.oneIn(20) {
		c.regret(func() {
			c.insert(s.lines, lines[:1+c.random.IntN(3)]...)
			s.count(c, items[0])
		})
	}
	together := c.oneIn(5)
	if together {
		o.lines = c.insert(s.lines, lines...)
	}
	for i, item := range items {
		if !together {
			o.lines = append(o.lines, c.insert(s.lines, lines[i])...)
		}
		s.count(c, item)
	}
	c.update(o.row, set(orderTotal, datum.Scaled(total, 2)))
	if c.oneIn(50) {
		c.insert(s.visits, engine.Values{datum.Int(o.id), datum.Varchar("/checkout")})
	}
	if s.conclude(c, o, "PLACED") {
		s.open = append(s.open, o)
	}
}

// count records a new quantity of an item in stock.
func (s *shop) count(c *client, item int) {
	c.update(s.items[item], set(stockQuantity, datum.Int(c.random.Int64N(1000))), set(stockChanged, datum.Timestamp(s.now())))
}

func (s *shop) ship(c *client) {
	o := take(c.random, &s.open)
	if c.oneIn(10) {
		c.lock(o.row)
	}
	for _, line := range o.lines {
		c.update(line, set(lineShipped, datum.Date(s.now())))
	}
	assignments := []engine.Assignment{set(orderStatus, datum.Varchar("SHIPPED"))}
	if c.oneIn(25) {
		// A note this long makes the row migrate.
		assignments = append(assignments, set(orderNote, datum.Varchar(strings.Repeat("Leave it next door. ", 5+c.random.IntN(15)))))
	}
	c.update(o.row, assignments...)
	if len(s.entries) > 0 && c.oneIn(2) {
		c.update(pick(c.random, s.entries), set(auditDetail, s.detail(c)), set(auditReviewed, datum.Date(firstDay)))
	}
	if !s.conclude(c, o, "SHIPPED") {
		s.open = append(s.open, o)
	}
}

func (s *shop) cancel(c *client) {
	o := take(c.random, &s.open)
	if c.oneIn(10) {
		c.regret(func() { c.delete(o.lines...) })
	}
	if c.oneIn(2) {
		c.delete(o.lines...)
	} else {
		for _, line := range o.lines {
			c.delete(line)
		}
	}
	c.delete(o.row)
	if len(s.entries) > 0 && !c.oneIn(3) {
		c.delete(pick(c.random, s.entries))
	}
	if !s.conclude(c, o, "CANCELLED") {
		s.open = append(s.open, o)
	}
}

func (s *shop) detail(c *client) datum.Value {
	return datum.Varchar(pick(c.random, []string{"", "", "by web", "by phone"}))
}

// conclude writes the audit trail, ends the transaction and reports whether it
// committed. Some entries are written twice, and those with no order repeat anyway.
func (s *shop) conclude(c *client, o order, event string) bool {
	entry := engine.Values{datum.Int(o.id), datum.Varchar(event), s.detail(c), {}}
	if c.oneIn(10) {
		entry[0] = datum.Value{}
	}
	rows := c.insert(s.audit, entry)
	if c.oneIn(6) {
		rows = append(rows, c.insert(s.audit, entry)...)
	}
	if c.oneIn(2000) {
		// A user who leaves for lunch keeps a transaction open across logs.
		for range 3000 {
			c.pause()
		}
	}
	if !c.finish(orderRollbackOdds) {
		return false
	}
	s.entries = append(s.entries, rows...)
	return true
}
