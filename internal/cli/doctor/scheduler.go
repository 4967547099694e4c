package doctor

import (
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// firstVendorPatch is where AKS starts numbering its long-term patches, which no stock image has as a tag.
const firstVendorPatch = 100

func schedulerIsAlive(in *Input) []Finding {
	finding := in.leaderOf(scheduler)
	if finding.Result == Failed {
		finding.Message += ", so the pods that name this scheduler stay pending, and new ones aren't packed"
	}
	return finding.asList()
}

// schedulerMatches follows Kubernetes' skew policy: a scheduler may be one minor version behind the API server, and never ahead.
func schedulerMatches(in *Input) []Finding {
	deployment := in.deploymentOf(scheduler)
	switch {
	case in.Deployments.MissingPermission != "":
		return forbidden(in.Deployments.MissingPermission).asList()
	case deployment == nil || len(deployment.Spec.Template.Spec.Containers) == 0:
		return found(Unchecked, "the packing scheduler has no Deployment, so its version is unknown").asList()
	}
	image := deployment.Spec.Template.Spec.Containers[0].Image
	_, tag := splitImage(image)
	// ParseGeneric ignores a suffix such as -eks-113cf36.
	own, ownErr := version.ParseGeneric(tag)
	server, serverErr := version.ParseGeneric(in.ServerVersion)
	if ownErr != nil || serverErr != nil {
		return found(Unchecked, "the image %s can't be compared with the API server's %s", image, in.ServerVersion).fix("give the image a tag such as v1.34.3").asList()
	}
	const fix = "run `helm upgrade`, which uses the cluster's version, or set the image's tag to v%d.%d.%d"
	if server.Patch() >= firstVendorPatch {
		server = server.WithPatch(0)
	}
	switch {
	case own.Major() == server.Major() && own.Minor() == server.Minor():
		return found(Passed, "the scheduler's %s matches the API server's %s", tag, in.ServerVersion).asList()
	case own.Major() == server.Major() && own.Minor()+1 == server.Minor():
		return found(Warning, "the scheduler's %s is a minor version behind the API server's %s, and may ignore newer fields", tag, in.ServerVersion).
			fix(fix, server.Major(), server.Minor(), server.Patch()).asList()
	}
	return found(Failed, "Kubernetes doesn't support a scheduler at %s with an API server at %s", tag, in.ServerVersion).
		fix(fix, server.Major(), server.Minor(), server.Patch()).asList()
}

// splitImage drops a digest, and does not mistake a registry's port for a tag.
func splitImage(image string) (repository, tag string) {
	image, _, _ = strings.Cut(image, "@")
	folder, name := path.Split(image)
	name, tag, _ = strings.Cut(name, ":")
	return folder + name, tag
}
