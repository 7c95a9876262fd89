// Package seq has the few operations on lists that the standard library lacks.
package seq

// Where returns the items that fit, as a new list.
func Where[T any](items []T, fits func(T) bool) (found []T) {
	for _, item := range items {
		if fits(item) {
			found = append(found, item)
		}
	}
	return found
}

// Count returns how many items fit.
func Count[T any](items []T, fits func(T) bool) (count int32) {
	for _, item := range items {
		count += OneIf(fits(item))
	}
	return count
}

// Len returns the length of a list, which the API bounds far below the type's range.
func Len[T any](items []T) int32 { return int32(len(items)) }

// OneIf counts a condition.
func OneIf(isTrue bool) int32 {
	if isTrue {
		return 1
	}
	return 0
}

// FalseFirst orders two conditions.
func FalseFirst(a, b bool) int { return int(OneIf(a) - OneIf(b)) }
