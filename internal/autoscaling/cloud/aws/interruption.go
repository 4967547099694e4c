package aws

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
)

// Listen implements cloud.Notifier.
func (f Fleet) Listen(ctx context.Context, group *v1alpha1.NodeGroup, handle func(cloud.Notice) error) error {
	return f.listen(ctx, group.Spec.Provider.AWSFleet.AWS, handle)
}

// Listen implements cloud.Notifier.
func (a AutoScalingGroups) Listen(ctx context.Context, group *v1alpha1.NodeGroup, handle func(cloud.Notice) error) error {
	return a.listen(ctx, group.Spec.Provider.AWSAutoScalingGroup.AWS, handle)
}

func (c *Cloud) listen(ctx context.Context, settings v1alpha1.AWS, handle func(cloud.Notice) error) error {
	r, err := c.region(ctx, settings.Region)
	if err != nil {
		return err
	}
	client := sqs.NewFromConfig(r.config)
	url, err := r.queues.Get(settings.InterruptionQueue, cloud.Forever, func() (string, error) {
		if strings.Contains(settings.InterruptionQueue, "://") {
			return settings.InterruptionQueue, nil
		}
		reply, err := client.GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: &settings.InterruptionQueue})
		if err != nil {
			return "", err
		}
		return aws.ToString(reply.QueueUrl), nil
	})
	if err != nil {
		return err
	}
	reply, err := client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: &url, MaxNumberOfMessages: 10, WaitTimeSeconds: 10, VisibilityTimeout: 10})
	if err != nil {
		return err
	}
	var errs []error
	for _, message := range reply.Messages {
		var err error
		if notice, isNotice := readNotice(aws.ToString(message.Body)); isNotice {
			err = handle(notice)
		}
		if err == nil {
			_, err = client.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: &url, ReceiptHandle: message.ReceiptHandle})
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// readNotice reads an EventBridge event.
func readNotice(body string) (cloud.Notice, bool) {
	var event struct {
		Type   string `json:"detail-type"`
		Detail struct {
			Instance string `json:"instance-id"`
		} `json:"detail"`
	}
	if json.Unmarshal([]byte(body), &event) != nil || event.Detail.Instance == "" {
		return cloud.Notice{}, false
	}
	notice := cloud.Notice{Instance: event.Detail.Instance, Certain: event.Type == "EC2 Spot Instance Interruption Warning"}
	return notice, notice.Certain || event.Type == "EC2 Instance Rebalance Recommendation"
}
