// A chart stands for the objects in its files.
//
//rbacproof:model helm.sh/helm/pkg/chart/loader
//rbacproof:model helm.sh/helm/pkg/chart/v2/loader
package loader

import "rbacproof"

func Load(path any) (any, error) { return rbacproof.Manifests(path), nil }

var LoadDir, LoadFile, LoadArchive = Load, Load, Load

type BufferedFile struct{ Data any }

func LoadFiles(files []*BufferedFile) (any, error) { return files[0].Data, nil }
