# The trials of docs/measurements.md, at their full sizes.

ENDURANCE = go test -count=1 -timeout 1h -v ./test/endurance

.PHONY: soak trials scale

soak:
	$(ENDURANCE) -run 'Soak|Kill' -polls 100000 -kills 200

trials:
	$(ENDURANCE) -skip 'Soak|Kill' -parallel 8 -damages 400 -patient

scale:
	$(ENDURANCE) -run '^$$' -bench . -benchtime 3x

.PHONY: sensitivity
sensitivity:
	go test -count=1 -timeout 1h -v ./test/driver -run 'NamesItsSM' -faults 1000

.PHONY: machines
machines:
	go test -count=1 -timeout 1h -v ./test/machines -kernels

# The tests in process use one processor, and a second would only spin.
.PHONY: model
model:
	GOMAXPROCS=1 GOGC=800 go test -count=1 -timeout 2h -v ./test/model -run InProcess -sequences 10000
	go test -count=1 -timeout 2h -v ./test/model -run 'Binary|Regressions' -sequences 50
