// Package planning measures the planner's speed, and the cost of its plans against exact answers and bounds.
package planning

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/podtide/podtide/test/scene"
)

// size is millicores, MiB, pods and GPUs.
type size [4]int64

const gpus = 3

func (s size) holds(other size) bool {
	for d := range s {
		if other[d] > s[d] {
			return false
		}
	}
	return true
}

func (s size) plus(other size, times int64) size {
	for d := range s {
		s[d] += other[d] * times
	}
	return s
}

func (s size) String() string {
	list := fmt.Sprintf("cpu=%dm memory=%dMi", s[0], s[1])
	if s[gpus] > 0 {
		list += fmt.Sprint(" nvidia.com/gpu=", s[gpus])
	}
	return list
}

type machine struct {
	name        string
	allocatable size
	price       float64
}

// podClass is a pod size and a count: its frequency in a catalog, or the number of such pods in a problem.
type podClass struct {
	size  size
	count int
}

// catalog reads machine types and pod sizes from the directory $PODTIDE_BENCH_DATA, whose files docs/performance.md
// describes. Without it they are generated.
func catalog(tb testing.TB) (machines []machine, classes []podClass) {
	dir := os.Getenv("PODTIDE_BENCH_DATA")
	if dir == "" {
		return generatedCatalog()
	}
	for _, row := range readCSV(tb, filepath.Join(dir, "ec2-us-east-1.csv")) {
		if row.text[1] == "amd64" {
			machines = append(machines, machine{name: row.text[0], allocatable: size{row.whole(2), row.whole(3), row.whole(4), row.whole(5)}, price: row.number(6)})
		}
	}
	for _, row := range readCSV(tb, filepath.Join(dir, "gpu-cluster-pods.csv")) {
		classes = append(classes, podClass{size: size{row.whole(0), row.whole(1), 1, row.whole(2)}, count: int(row.whole(3))})
	}
	return machines, classes
}

type row struct {
	tb   testing.TB
	text []string
}

func (r row) number(column int) float64 {
	number, err := strconv.ParseFloat(r.text[column], 64)
	if err != nil {
		r.tb.Fatal(err)
	}
	return number
}

func (r row) whole(column int) int64 { return int64(r.number(column)) }

func readCSV(tb testing.TB, path string) (rows []row) {
	file, err := os.Open(path)
	if err != nil {
		tb.Fatal(err)
	}
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	if err != nil {
		tb.Fatal(err)
	}
	for _, bestValue := range records[1:] {
		rows = append(rows, row{tb, bestValue})
	}
	return rows
}

func generatedCatalog() (machines []machine, classes []podClass) {
	random := rand.New(rand.NewPCG(1, 1))
	for family := range 60 {
		gibPerCPU, markup, gpuFamily := int64(2)<<(family%3), 1+random.Float64(), family%10 == 9
		for _, cpus := range []int64{2, 4, 8, 16, 32, 48, 64, 96, 128} {
			m := machine{name: fmt.Sprintf("f%d.%d", family, cpus), allocatable: size{cpus*997 - 70, cpus*gibPerCPU*940 - 400, min(15*cpus, 234)}}
			if gpuFamily {
				m.allocatable[gpus] = max(cpus/16, 1)
			}
			m.price = markup * (float64(cpus)*(0.032+0.004*float64(gibPerCPU)) + 0.4*float64(m.allocatable[gpus]))
			machines = append(machines, m)
		}
	}
	for i := range 72 {
		cpu := 500 * (1 + random.Int64N(40))
		classes = append(classes, podClass{size: size{cpu, cpu * (1 + random.Int64N(6)), 1, int64(i % 3)}, count: 1 + random.IntN(100)})
	}
	return machines, classes
}

// sample picks 400 of the machines, and pods that fit at least one of them. Either all the pods use GPUs or none does.
func sample(random *rand.Rand, machines []machine, classes []podClass, pods int, withGPUs bool) (offered []machine, sampled []podClass) {
	for _, i := range random.Perm(len(machines))[:400] {
		// Podtide launches no GPU machine for a pod that needs no GPU, so the reference solvers may not either.
		if withGPUs || machines[i].allocatable[gpus] == 0 {
			offered = append(offered, machines[i])
		}
	}
	var population []size
	for _, s := range classes {
		if (s.size[gpus] > 0) == withGPUs && cheapest(offered, s.size) != nil {
			for range s.count {
				population = append(population, s.size)
			}
		}
	}
	index := map[size]int{}
	for range pods {
		s := population[random.IntN(len(population))]
		if _, seen := index[s]; !seen {
			index[s], sampled = len(sampled), append(sampled, podClass{size: s})
		}
		sampled[index[s]].count++
	}
	return offered, sampled
}

func cheapest(machines []machine, need size) (best *machine) {
	for i := range machines {
		if m := &machines[i]; m.allocatable.holds(need) && (best == nil || m.price < best.price) {
			best = m
		}
	}
	return best
}

func offers(machines []machine) (options []scene.GroupOption) {
	for _, m := range machines {
		options = append(options, scene.Machine(m.name, fmt.Sprint(m.allocatable, " pods=", m.allocatable[2]), m.price))
	}
	return options
}

func sceneOf(machines []machine, classes []podClass) *scene.Scene {
	s := &scene.Scene{}
	s.Group("all", offers(machines)...)
	for i, class := range classes {
		s.App(fmt.Sprint("app", i), class.count, class.size.String())
	}
	return s
}

// cpuTime is what this process has used, the garbage collector included. Unlike the clock, it hardly depends on what else runs.
func cpuTime(tb testing.TB) time.Duration {
	usage := resourceUsage(tb)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func resourceUsage(tb testing.TB) (usage syscall.Rusage) {
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		tb.Fatal(err)
	}
	return usage
}
