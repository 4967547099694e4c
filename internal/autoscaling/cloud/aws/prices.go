package aws

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/pricing"
	pricingtypes "github.com/aws/aws-sdk-go-v2/service/pricing/types"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/catalog"
	"github.com/podtide/podtide/internal/autoscaling/offering"
)

// prices holds one list. On-demand prices have no zone.
type prices struct {
	perHour map[offering.Key]float64
	// warning says why the list could not be read. Launches then go ahead with the previous list, or with estimates.
	warning string
}

func (r *region) pricesOf(ctx context.Context, list v1alpha1.CapacityType) prices {
	const retryAfter = 10 * time.Minute
	maxAge := 12 * time.Hour
	if list == v1alpha1.CapacitySpot {
		maxAge = time.Hour
	}
	p, _ := r.prices.Get(list, retryAfter, func() (prices, error) {
		perHour, err := r.priceLists.GetOrStale(list, maxAge, func() (map[offering.Key]float64, error) {
			ctx, cancel := context.WithTimeout(ctx, 45*time.Second)
			defer cancel()
			return r.readPrices(ctx, list)
		})
		switch {
		case err == nil:
			return prices{perHour: perHour}, nil
		case len(perHour) > 0:
			return prices{perHour: perHour, warning: fmt.Sprintf("%s prices are out of date, since they cannot be read: %v", list, err)}, nil
		}
		return prices{warning: fmt.Sprintf("%s prices are estimates, so no node is replaced to save money; they cannot be read: %v", list, err)}, nil
	})
	return p
}

// listed returns an offering's price, if the list has it.
func (p prices) listed(key offering.Key) (catalog.Price, bool) {
	if key.CapacityType != v1alpha1.CapacitySpot {
		key.Zone = ""
	}
	perHour, listed := p.perHour[key]
	return catalog.Price{PerHour: perHour}, listed
}

// estimate is for an offering whose price AWS did not give. Even a built-in list price is an estimate here, since it may be old.
func (r *region) estimate(m catalog.Machine, key offering.Key) catalog.Price {
	price, known := catalog.BuiltIn().Price(r.name, key)
	if !known {
		price.PerHour = m.EstimatedPrice(key.CapacityType == v1alpha1.CapacitySpot)
	}
	price.Estimated = true
	return price
}

// Prices fetches a region's current prices of one capacity type, for Linux. Only spot prices have a zone.
func (c *Cloud) Prices(ctx context.Context, region string, list v1alpha1.CapacityType) (map[offering.Key]float64, error) {
	r, err := c.region(ctx, region)
	if err != nil {
		return nil, err
	}
	return r.readPrices(ctx, list)
}

func (r *region) readPrices(ctx context.Context, list v1alpha1.CapacityType) (map[offering.Key]float64, error) {
	perHour := map[offering.Key]float64{}
	if list == v1alpha1.CapacitySpot {
		return perHour, r.readSpotPrices(ctx, perHour)
	}
	return perHour, r.readOnDemandPrices(ctx, perHour)
}

func (r *region) readSpotPrices(ctx context.Context, into map[offering.Key]float64) error {
	// With StartTime set to now, the history holds only the current prices. Older accounts list them under the second name.
	input := &ec2.DescribeSpotPriceHistoryInput{ProductDescriptions: []string{"Linux/UNIX", "Linux/UNIX (Amazon VPC)"}, StartTime: new(time.Now())}
	history, err := listAll(ctx, ec2.NewDescribeSpotPriceHistoryPaginator(r.ec2, input), func(page *ec2.DescribeSpotPriceHistoryOutput) []ec2types.SpotPrice {
		return page.SpotPriceHistory
	})
	for _, entry := range history {
		key := offering.Key{Machine: string(entry.InstanceType), Zone: aws.ToString(entry.AvailabilityZone), CapacityType: v1alpha1.CapacitySpot}
		if price, _ := strconv.ParseFloat(aws.ToString(entry.SpotPrice), 64); price > 0 && into[key] == 0 {
			into[key] = price
		}
	}
	return err
}

// product is the part of a Price List entry that matters here.
type product struct {
	Product struct {
		Attributes struct{ InstanceType string }
	}
	Terms struct {
		OnDemand map[string]struct {
			PriceDimensions map[string]struct{ PricePerUnit map[string]string }
		}
	}
}

func (r *region) readOnDemandPrices(ctx context.Context, into map[offering.Key]float64) error {
	// Only a few regions serve the Price List API.
	endpointRegion := "us-east-1"
	if strings.HasPrefix(r.name, "cn-") {
		endpointRegion = "cn-northwest-1"
	}
	client := pricing.NewFromConfig(r.config, func(o *pricing.Options) { o.Region = endpointRegion })
	input := &pricing.GetProductsInput{ServiceCode: new("AmazonEC2"), MaxResults: new(int32(100))}
	for field, value := range map[string]string{
		"regionCode": r.name, "operatingSystem": "Linux", "tenancy": "Shared", "preInstalledSw": "NA", "capacitystatus": "Used", "marketoption": "OnDemand",
	} {
		input.Filters = append(input.Filters, pricingtypes.Filter{Type: pricingtypes.FilterTypeTermMatch, Field: &field, Value: &value})
	}
	for pages := pricing.NewGetProductsPaginator(client, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, text := range page.PriceList {
			var p product
			if err := json.Unmarshal([]byte(text), &p); err != nil {
				return fmt.Errorf("read the price list: %w", err)
			}
			if price := p.perHour(); price > 0 {
				into[offering.Key{Machine: p.Product.Attributes.InstanceType, CapacityType: v1alpha1.CapacityOnDemand}] = price
			}
		}
	}
	return nil
}

func (p *product) perHour() (price float64) {
	for _, term := range p.Terms.OnDemand {
		for _, dimension := range term.PriceDimensions {
			for _, amount := range dimension.PricePerUnit {
				parsed, _ := strconv.ParseFloat(amount, 64)
				price = max(price, parsed)
			}
		}
	}
	return price
}
