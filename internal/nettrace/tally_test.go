package nettrace

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
)

func measured() []byte {
	return build(func(w *writer) {
		w.sample(1, 0x1000)
		w.sample(2, 0x1000)
		w.event(kindOf(RuntimeProvider, allocationTick, ""), fields([10]byte{}, []uint64{300, 9}, "T"))
		w.event(kindOf(RuntimeProvider, contentionStart, ""), nil)
		w.event(kindOf(RuntimeProvider, contentionStop, ""), fields([3]byte{}, 400.0))
		w.event(kindOf(RuntimeProvider, heapObjects, ""), fields([]uint32{0, 2}, uint16(0), []uint64{1, 24, 9, 0, 2, 32, 9, 0}))
		w.event(kindOf(RuntimeProvider, typeNames, ""), fields(uint32(1), uint16(0), uint64(9), [17]byte{}, "T", uint32(1), uint64(3)))
	})
}

func FuzzTotals(f *testing.F) {
	for wanted, expected := range map[Measure]Total{
		Managed: {[]*Frame{Unknown}, "", 2}, Allocated: {nil, "T", 300}, Contended: {nil, "", 400}, Live: {nil, "T", 56},
	} {
		var totals []Total
		_, err := ReadTotals(bytes.NewReader(measured()), wanted, func(total Total) { totals = append(totals, total) })
		require.NoError(f, err)
		require.Equal(f, []Total{expected}, totals)
	}
	f.Add(measured())
	f.Add(whole())
	f.Fuzz(func(t *testing.T, trace []byte) {
		for wanted := Managed; wanted <= Live; wanted <<= 1 {
			var sum int64
			var err error
			require.Less(t, allocatedBy(func() {
				_, err = ReadTotals(bytes.NewReader(trace), wanted, func(total Total) { sum += total.Weight })
			}), uint64(4*maxBlockBytes+256*len(trace)))
			if summary, scanErr := Scan(bytes.NewReader(trace)); wanted == Sampled && err == nil && scanErr == nil {
				require.Equal(t, int64(summary.Samples), sum)
			}
		}
	})
}
