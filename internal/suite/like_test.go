package suite

import "testing"

func TestMajority(t *testing.T) {
	for _, test := range []struct {
		values []int
		want   int
		ok     bool
	}{
		{nil, 0, false},
		{[]int{7}, 7, true},
		{[]int{7, 8}, 0, false},
		{[]int{8, 7, 7}, 7, true},
		{[]int{7, 7, 8, 9}, 0, false},
	} {
		if got, ok := Majority(test.values); got != test.want || ok != test.ok {
			t.Errorf("Majority(%v) = %d, %t; want %d, %t", test.values, got, ok, test.want, test.ok)
		}
	}
}
