// Package aws supplies EC2 instances, from Auto Scaling groups or on their own. It ends an instance only
// after reading that it is the group's. No client is built and no credential sought until a group needs one.
package aws

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/kube/lease"
)

// Cloud holds what both AWS providers share.
type Cloud struct {
	cluster string
	options []func(*config.LoadOptions) error
	regions cloud.Memo[string, *region]
}

// New returns the AWS providers of the named cluster. The options are laid over the SDK's usual configuration.
func New(clusterName string, options ...func(*config.LoadOptions) error) *Cloud {
	return &Cloud{cluster: clusterName, options: options}
}

// region holds one region's clients, and what was last read there.
type region struct {
	name    string
	config  aws.Config
	ec2     *ec2.Client
	scaling *autoscaling.Client
	eks     *eks.Client

	types      cloud.Memo[struct{}, map[string]*machineType]
	zones      cloud.Memo[struct{}, map[string][]string]
	prices     cloud.Memo[v1alpha1.CapacityType, prices]
	priceLists cloud.Memo[v1alpha1.CapacityType, map[offering.Key]float64]
	templates  cloud.Memo[[3]string, *ec2types.ResponseLaunchTemplateData]
	subnets    cloud.Memo[string, map[string]subnet]
	groups     cloud.Memo[string, *scalingGroup]
	instances  cloud.Memo[string, []ec2types.Instance]
	queues     cloud.Memo[string, string]
	// ending holds when each instance was told to end, so that a listing which lags does not have it told twice.
	ending sync.Map
	// launchedAt holds when each NodeGroup last launched a machine.
	launchedAt sync.Map
}

// surveyAge lets a launch use the listing of the group's last survey.
const surveyAge = time.Minute

// ageForEnding is how old a listing may be and still have the group's newest machine.
func (r *region) ageForEnding(group *v1alpha1.NodeGroup) time.Duration {
	stored, _ := r.launchedAt.Load(group.Name)
	at, _ := stored.(time.Time)
	return min(cloud.Moment, time.Since(at))
}

// attempts is how often a call is made while AWS throttles it, with the SDK's growing pauses in between.
const attempts = 5

func (c *Cloud) region(ctx context.Context, name string) (*region, error) {
	return c.regions.Get(name, cloud.Forever, func() (*region, error) {
		retryer := func() aws.Retryer {
			return retry.NewStandard(func(o *retry.StandardOptions) { o.MaxAttempts = attempts })
		}
		loaded, err := config.LoadDefaultConfig(ctx, slices.Concat([]func(*config.LoadOptions) error{config.WithRetryer(retryer), config.WithRegion(name)}, c.options)...)
		if err != nil {
			return nil, fmt.Errorf("load the AWS configuration: %w", err)
		}
		if loaded.Region == "" {
			return nil, errors.New("no AWS region is set; give the provider a region, or Podtide the variable AWS_REGION")
		}
		loaded.Credentials = markedCredentials{loaded.Credentials}
		loaded.APIOptions = append(loaded.APIOptions, func(stack *middleware.Stack) error {
			return errors.Join(
				stack.Initialize.Add(middleware.InitializeMiddlewareFunc("PodtideErrors", explainErrors), middleware.After),
				stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("PodtideLease", checkLease), middleware.After),
			)
		})
		return &region{name: loaded.Region, config: loaded, ec2: ec2.NewFromConfig(loaded), scaling: autoscaling.NewFromConfig(loaded), eks: eks.NewFromConfig(loaded)}, nil
	})
}

var errNoCredentials = errors.New("cannot get AWS credentials")

// markedCredentials lets a failure of the credential chain be told from one of the call that needed it.
type markedCredentials struct{ aws.CredentialsProvider }

func (m markedCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	if m.CredentialsProvider == nil {
		return aws.Credentials{}, errNoCredentials
	}
	credentials, err := m.CredentialsProvider.Retrieve(ctx)
	if err != nil {
		err = fmt.Errorf("%w: %w", errNoCredentials, err)
	}
	return credentials, err
}

// checkLease is the last step before each attempt is sent.
func checkLease(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
	if err := lease.Check(ctx); err != nil {
		return middleware.DeserializeOutput{}, middleware.Metadata{}, err
	}
	return next.HandleDeserialize(ctx, in)
}

func explainErrors(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
	out, metadata, err := next.HandleInitialize(ctx, in)
	action := strings.ToLower(strings.ReplaceAll(awsmiddleware.GetServiceID(ctx), " ", "")) + ":" + awsmiddleware.GetOperationName(ctx)
	if errors.Is(err, errNoCredentials) {
		err = &cloud.Denied{Action: action, Credentials: true, Err: err}
	} else if refusal, refused := errors.AsType[smithy.APIError](err); refused {
		// Without its request id, a refusal that lasts reads the same each time.
		err = classify(action, refusal.ErrorCode(), refusal)
	}
	return out, metadata, err
}

// classify gives an error code its meaning. Launches report the same codes inside a successful reply.
func classify(action, code string, err error) error {
	switch code {
	case "AccessDenied", "AccessDeniedException", "UnauthorizedOperation":
		return &cloud.Denied{Action: action, Err: err}
	case "ExpiredToken", "ExpiredTokenException", "RequestExpired", "AuthFailure", "InvalidClientTokenId", "UnrecognizedClientException", "SignatureDoesNotMatch":
		return &cloud.Denied{Action: action, Credentials: true, Err: err}
	case "InsufficientInstanceCapacity", "InsufficientCapacity", "UnfulfillableCapacity", "InsufficientFreeAddressesInSubnet", "SpotMaxPriceTooLow", "Unsupported":
		return fmt.Errorf("%w: %w", cloud.ErrNoCapacity, err)
	case "VcpuLimitExceeded", "InstanceLimitExceeded", "MaxSpotInstanceCountExceeded":
		return fmt.Errorf("%w: %w", cloud.ErrQuota, err)
	}
	return err
}

// launchRefusal explains a reply that holds no instance. The reply is final, so whatever its cause another offering is worth a try.
func launchRefusal(action string, code, message *string) error {
	plain := fmt.Errorf("%s: %s", aws.ToString(code), aws.ToString(message))
	if err := classify(action, aws.ToString(code), plain); cloud.IsRefusal(err) {
		return err
	}
	return fmt.Errorf("%w: %w", cloud.ErrRefused, plain)
}

// pages reads a listing to its end. A page may be empty and still have a successor.
func pages(read func(token *string) (next *string, err error)) error {
	var token *string
	for {
		next, err := read(token)
		switch {
		case err != nil || aws.ToString(next) == "":
			return err
		case *next == aws.ToString(token):
			return errors.New("AWS gave the same page twice")
		}
		token = next
	}
}

// tellToEnd calls end unless that succeeded a moment ago.
func (r *region) tellToEnd(instance string, end func() error) error {
	const listingLag = time.Minute
	r.ending.Range(func(id, told any) bool {
		if at, _ := told.(time.Time); time.Since(at) > listingLag {
			r.ending.Delete(id)
		}
		return true
	})
	if _, told := r.ending.LoadOrStore(instance, time.Now()); told {
		return nil
	}
	err := end()
	if err != nil {
		r.ending.Delete(instance)
	}
	return err
}
