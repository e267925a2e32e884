<!-- A robot's round, with one fault of each kind that `gdt check` finds. patrol.xml mends them. -->
<root BTCPP_format="4" main_tree_to_execute="Patrol">
  <BehaviorTree ID="Patrol">
    <Sequence>
      <RateController hz="0.1">
        <PublishPose/>
      </RateController>
      <WhileDoElse>
        <IsBatteryLow/>
        <Dock/>
        <Sequence name="leg">
          <RetryUntilSuccessful num_attempts="-1">
            <IsLocalized/>
          </RetryUntilSuccessful>
          <RecoveryNode number_of_retries="2">
            <ReactiveSequence>
              <inverter>
                <IsBlocked/>
              </inverter>
              <DriveTo place="{waypoint}"/>
              <Inspect/>
            </ReactiveSequence>
            <RoundRobin>
              <Honk/>
              <Reverse/>
            </RoundRobin>
          </RecoveryNode>
          <NextWaypoint place="{waypoint}"/>
          <Fallback>
            <ForceSuccess>
              <Upload/>
            </ForceSuccess>
            <SaveLocally/>
          </Fallback>
          <Script code="patrolled = true"/>
        </Sequence>
      </WhileDoElse>
    </Sequence>
  </BehaviorTree>
  <TreeNodesModel>
    <Condition ID="IsBatteryLow"/>
    <Condition ID="IsBlocked"/>
    <Condition ID="IsLocalized"/>
    <Condition ID="PublishPose"/>
    <Action ID="DriveTo"><input_port name="place"/></Action>
    <Action ID="NextWaypoint"><output_port name="place"/></Action>
    <Action ID="Inspect"/>
  </TreeNodesModel>
</root>
