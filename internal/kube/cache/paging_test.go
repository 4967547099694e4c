package cache

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestEachPageIsTransformedBeforeTheNextIsRead(t *testing.T) {
	const pods = 2*pageSize + 1
	var sent, transformed, mostHeld int
	server := &toolscache.ListWatch{ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
		count := pods - sent
		// An API server ignores the limit at version 0.
		if options.Limit > 0 && options.ResourceVersion != "0" {
			count = min(count, int(options.Limit))
		}
		page := &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "7"}, Items: make([]corev1.Pod, count)}
		if sent += count; sent < pods {
			page.Continue = strconv.Itoa(sent)
		}
		mostHeld = max(mostHeld, sent-transformed)
		return page, nil
	}}
	all, err := list(t.Context(), server, metav1.ListOptions{ResourceVersion: "0"}, func(object any) (any, error) {
		transformed++
		return object, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	version, _ := meta.NewAccessor().ResourceVersion(all)
	if meta.LenList(all) != pods || transformed != pods || mostHeld != pageSize || version != "7" {
		t.Errorf("listed %d at version %q, transformed %d and held %d whole; want %d at 7, all, and %d", meta.LenList(all), version, transformed, mostHeld, pods, pageSize)
	}
}

// pagedReader fails on the page that starts at failAt.
type pagedReader struct {
	client.Reader
	pods, failAt int
}

func (r pagedReader) List(_ context.Context, list client.ObjectList, options ...client.ListOption) error {
	listOptions := (&client.ListOptions{}).ApplyOptions(options)
	from, _ := strconv.Atoi(listOptions.Continue)
	if from == r.failAt {
		return errors.New("the token has expired")
	}
	page := list.(*corev1.PodList)
	for i := from; i < min(from+int(listOptions.Limit), r.pods); i++ {
		page.Items = append(page.Items, corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: listOptions.Namespace}})
	}
	if next := from + len(page.Items); next < r.pods {
		page.Continue = strconv.Itoa(next)
	}
	return nil
}

func TestPagesEndWithTheListOrAFailure(t *testing.T) {
	for name, c := range map[string]struct {
		reader pagedReader
		want   []string
	}{
		"an empty list is one page": {pagedReader{failAt: -1}, []string{"0"}},
		"every page is read":        {pagedReader{pods: 2*pageSize + 1, failAt: -1}, []string{"250", "250", "1"}},
		"a failure is reported":     {pagedReader{pods: 2*pageSize + 1, failAt: pageSize}, []string{"250", "the token has expired"}},
	} {
		var got []string
		for page, err := range Pages(t.Context(), c.reader, &corev1.PodList{}, client.InNamespace("shop")) {
			if err != nil {
				got = append(got, err.Error())
				continue
			}
			got = append(got, strconv.Itoa(len(slices.DeleteFunc(page.Items, func(pod corev1.Pod) bool { return pod.Namespace != "shop" }))))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
