package workload

import (
	"fmt"
	"strconv"
	"time"

	"redoline/e2e/orasim/datum"
	"redoline/e2e/orasim/engine"
)

const (
	bankAccounts     = 1000
	openingBalance   = 10_000
	bankClients      = 8
	bankRollbackOdds = 20
	accountBalance   = 2

	// BankTotal is the sum of APP.ACCOUNTS.BALANCE in the Bank workload.
	BankTotal = bankAccounts * openingBalance
)

// bank is the state of the Bank workload. Each transfer has two entries, which add up to 0.
type bank struct {
	accounts, transfers, entries *engine.Table

	rows []*engine.Row
	// settled holds the committed transfers, each followed by its entries.
	settled [][]*engine.Row
	lastID  int64
}

func runBank(r *run) {
	b := &bank{}
	key := []string{"ID"}
	b.accounts = r.create(engine.Definition{Schema: "APP", Name: "ACCOUNTS", Key: key, Columns: []engine.Column{
		required("ID", "NUMBER(9)"), required("HOLDER", "VARCHAR2(60)"), required("BALANCE", "NUMBER(14)"),
	}})
	b.transfers = r.create(engine.Definition{Schema: "APP", Name: "TRANSFERS", Key: key, Columns: []engine.Column{
		required("ID", "NUMBER(12)"), required("AMOUNT", "NUMBER(14)"), required("MADE_AT", "TIMESTAMP(6)"),
	}})
	b.entries = r.create(engine.Definition{
		Schema: "APP", Name: "ENTRIES", Key: []string{"TRANSFER_ID", "SIDE"},
		Columns: []engine.Column{
			required("TRANSFER_ID", "NUMBER(12)"), required("SIDE", "NUMBER(1)"), required("ACCOUNT_ID", "NUMBER(9)"), required("AMOUNT", "NUMBER(14)"),
		},
		ForeignKeys: []engine.ForeignKey{{Columns: []string{"TRANSFER_ID"}, Parent: b.transfers}, {Columns: []string{"ACCOUNT_ID"}, Parent: b.accounts}},
	})
	list := make([]engine.Values, bankAccounts)
	for i := range list {
		list[i] = engine.Values{datum.Int(int64(i + 1)), datum.Varchar(fmt.Sprintf("Holder %d", i+1)), datum.Int(openingBalance)}
	}
	b.rows = r.seed(b.accounts, list)
	r.interleave(bankClients, func(c *client) {
		if len(b.settled) > 0 && c.oneIn(10) {
			b.purge(c)
		} else {
			b.transfer(c)
		}
	})
}

func (b *bank) transfer(c *client) {
	b.lastID++
	id, amount := datum.Int(b.lastID), 1+c.random.Int64N(500)
	_, now := c.db.Redo().Now()
	rows := c.insert(b.transfers, engine.Values{id, datum.Int(amount), datum.Timestamp(now.Truncate(time.Microsecond))})
	if c.oneIn(20) {
		c.regret(func() { b.credit(c, c.random.IntN(bankAccounts), amount) })
	}
	for side, change := range []int64{-amount, amount} {
		account := c.random.IntN(bankAccounts)
		b.credit(c, account, change)
		rows = append(rows, c.insert(b.entries, engine.Values{id, datum.Int(int64(side + 1)), datum.Int(int64(account + 1)), datum.Int(change)})...)
	}
	if c.finish(bankRollbackOdds) {
		b.settled = append(b.settled, rows)
	}
}

func (b *bank) credit(c *client, account int, amount int64) {
	c.do(func() error {
		row := b.rows[account]
		balance, err := strconv.ParseInt(c.session.Read(row)[accountBalance].Text, 10, 64)
		if err != nil {
			return err
		}
		return c.session.Update(row, set(accountBalance, datum.Int(balance+amount)))
	})
}

// purge forgets an old transfer, children first.
func (b *bank) purge(c *client) {
	rows := take(c.random, &b.settled)
	c.delete(rows[1:]...)
	c.delete(rows[0])
	c.finish(bankRollbackOdds)
}
