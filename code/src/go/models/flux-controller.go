// Flux's helpers for a manager. Only the builder leads to calls.
//
//rbacproof:model github.com/fluxcd/pkg/runtime/controller
//rbacproof:model github.com/fluxcd/pkg/runtime/probes
//rbacproof:model github.com/fluxcd/pkg/runtime/pprof
package controller

import (
	"rbacproof"

	ctrl "sigs.k8s.io/controller-runtime"
)

func NewMetrics(...any) any { return rbacproof.Unknown }

func SetupChecks(...any) {}

func SetupHandlers(...any) {}

func NewControllerManagedBy(mgr ctrl.Manager, _ any) *ctrl.Builder {
	return ctrl.NewControllerManagedBy(mgr)
}
