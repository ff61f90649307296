// An exec or an attach. Its verb comes from the executor, whatever the URL was built for.
//
//rbacproof:model k8s.io/client-go/tools/remotecommand
package remotecommand

import (
	"context"
	"rbacproof"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

type Executor interface {
	Stream(any) error
	StreamWithContext(context.Context, any) error
}

type direct struct {
	config, url any
	method      string
}

func (e *direct) Stream(any) error { return rbacproof.Connect(e.config, e.method, e.url) }

func (e *direct) StreamWithContext(context.Context, any) error { return e.Stream(nil) }

func NewSPDYExecutor(config any, method string, url any) (Executor, error) {
	return &direct{config: config, method: method, url: url}, nil
}

func NewSPDYExecutorForTransports(_, _ any, method string, url any) (Executor, error) {
	return NewSPDYExecutor(nil, method, url)
}

var NewSPDYExecutorForProtocols, NewSPDYExecutorRejectRedirects = NewSPDYExecutorForTransports, NewSPDYExecutorForTransports

var NewWebSocketExecutor, NewWebSocketExecutorForProtocols = NewSPDYExecutor, NewSPDYExecutor

type fallback struct{ first, second Executor }

func (e *fallback) Stream(any) error {
	err := e.first.Stream(nil)
	if apierrors.IsForbidden(err) {
		return e.second.Stream(nil)
	}
	return err
}

func (e *fallback) StreamWithContext(context.Context, any) error { return e.Stream(nil) }

func NewFallbackExecutor(first, second Executor, _ any) (Executor, error) {
	return &fallback{first, second}, nil
}
