// Calls that are tried again.
//
//rbacproof:model k8s.io/client-go/util/retry
package retry

func RetryOnConflict(_ any, attempt func() error) error { return attempt() }

func OnError(_ any, isPassing func(error) bool, attempt func() error) error {
	for {
		if err := attempt(); err == nil || !isPassing(err) {
			return err
		}
	}
}
