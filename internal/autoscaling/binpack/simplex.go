package binpack

import "slices"

// column is a pattern in the linear programme. Its entries use the subproblem's indexes for kinds.
type column struct {
	entries   []ItemCount
	candidate int
	price     float64
}

// simplex is the revised simplex method for the linear programme of cutting stock: use each column any fractional number of
// times, so that every item is covered at the least cost. It has one row for each kind.
type simplex struct {
	basis []column
	// levels says how many times each column of the basis is used.
	levels []float64
	// duals is what one more copy of each kind would cost.
	duals   []float64
	inverse [][]float64
	steps   *int
}

// flopsPerStep converts arithmetic into steps.
const flopsPerStep = 12

// minGain is the share of its price that a column must save to enter the basis.
const minGain = 1e-3

// newSimplex starts from one column for each kind, which holds only that kind, or nothing if there is no demand for it.
func newSimplex(basis []column, demand []int, steps *int) *simplex {
	rows := len(basis)
	lp := &simplex{basis: basis, levels: make([]float64, rows), duals: make([]float64, rows), steps: steps}
	lp.inverse = slices.Collect(slices.Chunk(make([]float64, rows*rows), rows))
	for i, c := range basis {
		if len(c.entries) > 0 {
			each := 1 / float64(c.entries[0].Count)
			// The small uneven term keeps the method from cycling.
			lp.inverse[i][i], lp.duals[i], lp.levels[i] = each, each*c.price, each*(float64(demand[i])+1e-6*float64(i+1))
		}
	}
	return lp
}

// gain is how much more the column's items are worth than it costs.
func (lp *simplex) gain(c column) float64 { return weigh(c.entries, lp.duals) - c.price }

func weigh(entries []ItemCount, weights []float64) (sum float64) {
	for _, entry := range entries {
		sum += weights[entry.Item] * float64(entry.Count)
	}
	return sum
}

// optimise pivots until no column of the pool would lower the cost, or the steps run out.
func (lp *simplex) optimise(pool []column, maxSteps int) {
	for *lp.steps < maxSteps {
		entering, best, flops := column{}, 0.0, 0
		for _, c := range pool {
			if gain := lp.gain(c) / c.price; gain > max(best, minGain) {
				entering, best = c, gain
			}
			flops += 2*len(c.entries) + 4
		}
		*lp.steps += 1 + flops/flopsPerStep
		// A kind of negative worth is better covered more often than it is needed.
		if lowest := slices.Min(lp.duals); lowest < -roundingError {
			entering = column{entries: []ItemCount{{Item: slices.Index(lp.duals, lowest), Count: -1}}}
		}
		if entering.entries == nil || !lp.pivot(entering) {
			return
		}
	}
}

// pivot brings the column into the basis. It fails only through rounding errors.
func (lp *simplex) pivot(entering column) bool {
	const minPivot = 1e-7
	var direction [maxKinds]float64
	leaving := -1
	for r, row := range lp.inverse {
		direction[r] = weigh(entering.entries, row)
		if direction[r] > minPivot && (leaving < 0 || lp.levels[r]*direction[leaving] < lp.levels[leaving]*direction[r]) {
			leaving = r
		}
	}
	if leaving < 0 {
		return false
	}
	pivotRow := lp.inverse[leaving]
	for i := range pivotRow {
		pivotRow[i] /= direction[leaving]
	}
	lp.basis[leaving], lp.levels[leaving] = entering, lp.levels[leaving]/direction[leaving]
	subtract(lp.duals, pivotRow, lp.gain(entering))
	changed := 0
	for r, row := range lp.inverse {
		if r != leaving && direction[r] != 0 {
			subtract(row, pivotRow, direction[r])
			lp.levels[r] -= direction[r] * lp.levels[leaving]
			changed++
		}
	}
	*lp.steps += (changed + 2*len(entering.entries)) * len(pivotRow) / flopsPerStep
	return true
}

func subtract(from, row []float64, times float64) {
	for i, amount := range row {
		from[i] -= amount * times
	}
}
