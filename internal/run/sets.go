package run

import (
	"cmp"
	"maps"
	"slices"
)

func intersection[T cmp.Ordered](a, b []T) []T {
	return union(slices.DeleteFunc(slices.Clone(a), func(x T) bool { return !slices.Contains(b, x) }))
}

func union[T cmp.Ordered](lists ...[]T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

func keys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
