package cloudtest

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
)

// Shortage makes a test's Auto Scaling group fail to start instances, as moto's never do. Its desired capacity still rises.
type Shortage struct {
	mutex       sync.Mutex
	unfulfilled int
	// LaunchOnDecrease starts one missing instance just before the desired capacity is lowered.
	LaunchOnDecrease bool
}

// Unfulfilled is the desired capacity minus the number of instances.
func (s *Shortage) Unfulfilled() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.unfulfilled
}

var desiredCapacity = regexp.MustCompile(`<DesiredCapacity>(\d+)<`)

func (a *AWS) readResize(r *http.Request, form url.Values) (name string, running, desired int) {
	name = form.Get("AutoScalingGroupName")
	groups := must(a.Scaling.DescribeAutoScalingGroups(r.Context(), &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{name}}))(a.t)
	desired, _ = strconv.Atoi(form.Get("DesiredCapacity"))
	return name, len(groups.AutoScalingGroups[0].Instances), desired
}

// answerDuringShortage answers the calls that a shortage affects.
func (a *AWS) answerDuringShortage(r *http.Request, operation string, form url.Values) (answer reply, answered bool) {
	s := a.Shortage
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch operation {
	case "DescribeAutoScalingGroups":
		answer = a.forward(r, form.Encode())
		answer.body = desiredCapacity.ReplaceAllStringFunc(answer.body, func(element string) string {
			running, _ := strconv.Atoi(desiredCapacity.FindStringSubmatch(element)[1])
			return fmt.Sprintf("<DesiredCapacity>%d<", running+s.unfulfilled)
		})
		return answer, true
	case "DescribeScalingActivities":
		return reply{http.StatusOK, Result(operation, `<Activities><member><StatusCode>Failed</StatusCode><StartTime>2100-01-01T00:00:00Z</StartTime>
			<StatusMessage>We currently do not have sufficient m5.large capacity</StatusMessage></member></Activities>`)}, true
	case "SetDesiredCapacity":
		name, running, desired := a.readResize(r, form)
		if s.LaunchOnDecrease && desired < running+s.unfulfilled {
			s.LaunchOnDecrease = false
			a.attach(name, region+"b")
		}
		if s.unfulfilled = max(desired-running, 0); s.unfulfilled > 0 {
			return reply{http.StatusOK, Result(operation, "")}, true
		}
	}
	return reply{}, false
}
