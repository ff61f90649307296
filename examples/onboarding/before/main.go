// Usher gives each new namespace an account for its workers.
package main

import (
	"context"
	"log"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

func main() {
	config, err := rest.InClusterConfig()
	if err != nil {
		log.Fatal(err)
	}
	ctx, kube := context.Background(), kubernetes.NewForConfigOrDie(config)
	factory := informers.NewSharedInformerFactory(kube, 0)
	factory.Core().V1().Namespaces().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(added any) {
			if err := onboard(ctx, kube, added.(*corev1.Namespace).Name); err != nil {
				log.Print(err)
			}
		},
	})
	factory.Start(ctx.Done())
	<-ctx.Done()
}
