//go:build !linux

package main

import "errors"

func limitFiles(int, bool) error { return errors.New("the chaos suite needs Linux") }
