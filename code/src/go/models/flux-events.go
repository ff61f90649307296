// Flux's recorder, which also writes Kubernetes' events.
//
//rbacproof:model github.com/fluxcd/pkg/runtime/events
package events

import (
	"k8s.io/client-go/tools/record"
	ctrl "sigs.k8s.io/controller-runtime"
)

func NewRecorder(mgr ctrl.Manager, _ ...any) (record.EventRecorder, error) {
	return mgr.GetEventRecorderFor(""), nil
}
