package main

func Example() {
	main()
	// Output: Two are open. {"open": 2, "late": null} repaired <nil>
}
