// What `kubectl cordon` and `kubectl drain` do.
//
//rbacproof:model k8s.io/kubectl/pkg/drain
package drain

import (
	"rbacproof"

	"k8s.io/client-go/kubernetes"
)

type Helper struct {
	Client          kubernetes.Interface
	DisableEviction bool
}

func RunCordonOrUncordon(h *Helper, _, _ any) error { return cordon(h.Client) }

func RunNodeDrain(h *Helper, node string) error {
	h.GetPodsForDeletion(node)
	return h.DeleteOrEvictPods(nil)
}

func (h *Helper) GetPodsForDeletion(string) (any, any) {
	rbacproof.Call(h.Client, "list", "pods", "", "")
	rbacproof.Call(h.Client, "get", "daemonsets.apps", rbacproof.Unknown, rbacproof.Unknown)
	return rbacproof.Unknown, rbacproof.Unknown
}

func (h *Helper) DeleteOrEvictPods(any) error {
	if h.DisableEviction {
		h.DeletePod(nil)
	} else {
		h.EvictPod(nil, nil)
	}
	return h.onPod("get", "pods")
}

func (h *Helper) DeletePod(any) error { return h.onPod("delete", "pods") }

func (h *Helper) EvictPod(_, _ any) error { return h.onPod("create", "pods/eviction") }

func (h *Helper) onPod(verb, resource string) error {
	return rbacproof.Call(h.Client, verb, resource, rbacproof.Unknown, rbacproof.Unknown)
}

func CheckEvictionSupport(any) (any, error) { return rbacproof.Unknown, nil }

type CordonHelper struct{}

func NewCordonHelper(any) *CordonHelper { return &CordonHelper{} }

func (c *CordonHelper) UpdateIfRequired(bool) bool { return rbacproof.Unknown }

func (c *CordonHelper) PatchOrReplace(clientset, _ any) (error, error) { return cordon(clientset), nil }

func (c *CordonHelper) PatchOrReplaceWithContext(_, clientset, _ any) (error, error) {
	return cordon(clientset), nil
}

func cordon(clientset any) error {
	return rbacproof.Call(clientset, "patch", "nodes", "", rbacproof.Unknown)
}
