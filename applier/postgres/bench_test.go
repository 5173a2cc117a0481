package postgres_test

import (
	"fmt"
	"testing"
)

// BenchmarkApply applies an order-entry mix of four changes a transaction. Its
// allocations include those of the broker, which shares the process.
func BenchmarkApply(b *testing.B) {
	r, orders, lines := newRoute(b), define("orders", "id* total state$ note$"), define("lines", "id* o>orders price item$")
	orders.Columns[1].Type, lines.Columns[2].Type = money, money
	r.selects(orders, lines)
	for i := range b.N / 4 {
		id, old := fmt.Sprint(i), fmt.Sprint(i/2)
		r.publish([]entry{
			ins(orders, id, id+",10.50,new,leave at the door"),
			ins(lines, "a"+id, fmt.Sprint(2*i, ",", i, ",5.25,widget")), ins(lines, "b"+id, fmt.Sprint(2*i+1, ",", i, ",5.25,gadget")),
			upd(orders, old, old+",?,new,?", old+",?,"+id+",?"),
		}, true)
	}
	r.watermark("")
	r.flush()
	b.ReportAllocs()
	b.ResetTimer()
	r.apply()
}
