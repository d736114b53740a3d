package gemm

import (
	"fmt"

	"github.com/gpud/gpud/internal/format"
)

// checksums holds the sum of each row and of each column of a result. The host gets them
// without the product: a row's sum is its vector of A times the sum of B's vectors.
type checksums struct {
	rows, columns []int64
}

// expectedSums returns those of the product of a and b, added up so many times.
func expectedSums(a, b integers, times int) checksums {
	return checksums{rows: a.times(b.total(), times), columns: b.times(a.total(), times)}
}

// total adds up the vectors.
func (m integers) total() []int64 {
	total := make([]int64, m.depth)
	for i := range m.side {
		for k, x := range m.vector(i) {
			total[k] += int64(x)
		}
	}
	return total
}

// times returns each vector's product with another, scaled.
func (m integers) times(other []int64, scale int) []int64 {
	products := make([]int64, m.side)
	for i := range products {
		var sum int64
		for k, x := range m.vector(i) {
			sum += int64(x) * other[k]
		}
		products[i] = sum * int64(scale)
	}
	return products
}

// subtract takes a column of the result out of the sums. It stops at a value that no sum
// of integers could be, and says so.
func (c checksums) subtract(column int, values []float64) (wrong string) {
	const beyondAnySum = 1 << 40
	var sum int64
	for row, x := range values {
		n := int64(x)
		if float64(n) != x || n > beyondAnySum || n < -beyondAnySum {
			return fmt.Sprintf("row %d, column %d holds %v, which no sum of these integers gives", row, column, x)
		}
		c.rows[row] -= n
		sum += n
	}
	c.columns[column] -= sum
	return ""
}

// remainder says what is wrong once every column has been subtracted, if anything.
func (c checksums) remainder() (wrong string) {
	rows, columns := nonzero(c.rows), nonzero(c.columns)
	switch {
	case len(rows) == 0 && len(columns) == 0:
		return ""
	case len(rows) == 1 && len(columns) == 1:
		return fmt.Sprintf("row %d, column %d is off by %d", rows[0], columns[0], -c.rows[rows[0]])
	}
	return fmt.Sprintf("the sums of %s and %s differ from the host's", format.Count(len(rows), "row"), format.Count(len(columns), "column"))
}

func nonzero(sums []int64) (indices []int) {
	for i, sum := range sums {
		if sum != 0 {
			indices = append(indices, i)
		}
	}
	return indices
}
