package scheduling_test

import (
	"testing"

	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	"github.com/podtide/podtide/test/scene"
)

func TestOnlyAcceleratorsCountAsGPUs(t *testing.T) {
	for resources, want := range map[string]int64{
		"nvidia.com/gpu=4 nvidia.com/hostdev=4 nvidia.com/mlnxnics=2 nvidia.com/sriov_rdma=8 nvidia.com/ib0=1": 4,
		"nvidia.com/gpu=1 nvidia.com/gpumem=3000 nvidia.com/gpucores=30":                                       1,
		"nvidia.com/mig-1g.5gb=7 nvidia.com/gpu.shared=2":                                                      9,
		"nvidia.com/GA102GL_A10=1 nvidia.com/a100=1 nvidia.com/pgpu=1":                                         3,
		"gpu.intel.com/i915=1 gpu.intel.com/millicores=1000 gpu.intel.com/i915_monitoring=1":                   1,
		"aws.amazon.com/neuron=2 aws.amazon.com/neurondevice=2 aws.amazon.com/neuroncore=4":                    2,
		"aws.amazon.com/neuroncore=1 vpc.amazonaws.com/efa=1":                                                  1,
		"amd.com/gpu=1 google.com/tpu=4 habana.ai/gaudi=8 cpu=4":                                               13,
	} {
		if got := scheduling.Accelerators(scene.Resources(resources)); got != want {
			t.Errorf("%s holds %d accelerators, want %d", resources, got, want)
		}
	}
}
