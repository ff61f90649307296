// An aggregated API server, which asks the main one who its callers are and what they may do.
//
//rbacproof:model k8s.io/apiserver/pkg/server/options
package options

import (
	"rbacproof"

	"github.com/spf13/pflag"
)

type DelegatingAuthenticationOptions struct{ SkipInClusterLookup bool }

func NewDelegatingAuthenticationOptions() *DelegatingAuthenticationOptions {
	return &DelegatingAuthenticationOptions{}
}

func (o *DelegatingAuthenticationOptions) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.SkipInClusterLookup, "authentication-skip-lookup", false, "")
}

func (o *DelegatingAuthenticationOptions) Validate() any { return rbacproof.Unknown }

func (o *DelegatingAuthenticationOptions) ApplyTo(...any) error {
	if !o.SkipInClusterLookup {
		const name = "extension-apiserver-authentication"
		rbacproof.Call(nil, "get", "configmaps", "kube-system", name)
		rbacproof.Inform(nil, "configmaps", "kube-system", name)
	}
	return rbacproof.Call(nil, "create", "tokenreviews.authentication.k8s.io", "", "")
}

type DelegatingAuthorizationOptions struct{}

func NewDelegatingAuthorizationOptions() *DelegatingAuthorizationOptions {
	return &DelegatingAuthorizationOptions{}
}

func (o *DelegatingAuthorizationOptions) AddFlags(any) {}

func (o *DelegatingAuthorizationOptions) Validate() any { return rbacproof.Unknown }

func (o *DelegatingAuthorizationOptions) ApplyTo(any) error {
	return rbacproof.Call(nil, "create", "subjectaccessreviews.authorization.k8s.io", "", "")
}

type RecommendedOptions struct {
	Authentication *DelegatingAuthenticationOptions
	Authorization  *DelegatingAuthorizationOptions
}

func NewRecommendedOptions(...any) *RecommendedOptions {
	return &RecommendedOptions{NewDelegatingAuthenticationOptions(), NewDelegatingAuthorizationOptions()}
}

func (o *RecommendedOptions) AddFlags(flags *pflag.FlagSet) { o.Authentication.AddFlags(flags) }

func (o *RecommendedOptions) Validate() any { return rbacproof.Unknown }

func (o *RecommendedOptions) ApplyTo(any) error {
	if rbacproof.Whether("the server has admission, as it does by default") {
		rbacproof.Call(nil, "get", "namespaces", "", rbacproof.Unknown)
		for _, resource := range []string{
			"namespaces",
			"mutatingwebhookconfigurations.admissionregistration.k8s.io",
			"validatingwebhookconfigurations.admissionregistration.k8s.io",
			"validatingadmissionpolicies.admissionregistration.k8s.io",
			"validatingadmissionpolicybindings.admissionregistration.k8s.io",
		} {
			rbacproof.Inform(nil, resource, "", "")
		}
	}
	if rbacproof.Whether("the server has priority and fairness, as it does by default") {
		rbacproof.Inform(nil, "flowschemas.flowcontrol.apiserver.k8s.io", "", "")
		rbacproof.Inform(nil, "prioritylevelconfigurations.flowcontrol.apiserver.k8s.io", "", "")
	}
	o.Authentication.ApplyTo()
	return o.Authorization.ApplyTo(nil)
}
